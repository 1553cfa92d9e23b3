#include "source/url.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "base/outside_text.h"
#include "base/paths.h"
#include "base/system_libraries.h"
#include "base/text.h"
#include "source/libcurl.h"

namespace gpuship::source {
namespace {

struct Address {
  std::string_view scheme;       // with its "://"
  std::string_view credentials;  // without their "@"
  std::string_view rest;
};

// People paste passwords as they are, with any slash or @ in them.
Address split_address(std::string_view text) {
  const std::size_t start = contains(text, "://") ? text.find("://") + 3 : 0;
  const std::string_view scheme = text.substr(0, start);
  text.remove_prefix(start);
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || (text.find('/') < text.find('@') && at < text.find(':')))
    return {scheme, "", text};
  return {scheme, text.substr(0, at), text.substr(at + 1)};
}

Url read_url(const std::string& base, std::string_view link) {
  const Libcurl& curl = libcurl();
  const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> handle(curl.url(), curl.url_cleanup);
  const auto set = [&](const std::string& text) {
    return curl.url_set(handle.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  };
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* value = nullptr;
    curl.url_get(handle.get(), which, &value, flags);
    const std::unique_ptr<char, decltype(curl.free)> owned(value, curl.free);
    return std::string(value == nullptr ? "" : value);
  };
  if (contains(link, {"\0", 1}) || (!base.empty() && !set(base)) ||
      !set(replace_all(link, " ", "%20")) ||
      (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https"))
    throw InputError("it is no http or https address");
  Url url{.is_https = part(CURLUPART_SCHEME) == "https",
          .host = lower_case(part(CURLUPART_HOST)),
          .port = part(CURLUPART_PORT, CURLU_DEFAULT_PORT),
          .path = part(CURLUPART_PATH)};
  const std::string user = percent_decoded(part(CURLUPART_USER));
  const std::string password = percent_decoded(part(CURLUPART_PASSWORD));
  if (!user.empty() || !password.empty()) url.authorization = basic_authorization(user, password);
  for (const CURLUPart secret : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_FRAGMENT})
    curl.url_set(handle.get(), secret, nullptr, 0);
  url.text = part(CURLUPART_URL);
  return url;
}

}  // namespace

std::string Url::shown() const {
  return without_credentials(text.substr(0, text.find('?')));
}

bool Url::is_at(const Url& other) const {
  const bool is_upgrade = is_https && port == "443" && !other.is_https && other.port == "80";
  return host == other.host && (is_upgrade || (port == other.port && is_https == other.is_https));
}

bool Url::is_loopback() const {
  static const RE2 own(R"(localhost|127\.\d+\.\d+\.\d+|\[::1\])");
  return RE2::FullMatch(host, own);
}

bool Url::is_private() const {
  static const RE2 local(
      R"((?:(?:0|10)\.\d+|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+)"
      R"(|\[(?:::|f[c-e]).*|.*\.localhost)");
  return is_loopback() || RE2::FullMatch(host, local);
}

Url Url::resolve(std::string_view link) const {
  return read_url(text, link);
}

std::string path_of_address(std::string_view address) {
  if (!strip_prefix(address, "file://")) return with_slashes(address);
  const std::string path = with_slashes(percent_decoded(address));
  // As in file:///C:/wheels.
  return path.starts_with('/') && root_of(path.substr(1)).find(':') == 1 ? path.substr(1) : path;
}

bool is_web_address(std::string_view text) {
  const std::string start = lower_case(trim(text).substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://");
}

Url parse_url(std::string_view typed) {
  const auto [scheme, credentials, rest] = split_address(trim(typed));
  if (std::ranges::any_of(trim(typed), is_space))
    throw InputError("it has a space or a line break in it; write a space as %20");
  // libcurl would take a part of the password for the host, and ask the name server for it.
  if (credentials.find_first_of("/?#") != std::string_view::npos)
    throw InputError(
        "it is ambiguous; write /, ? and # in a password as %2F, %3F and %23, and @ in a path as "
        "%40");
  return read_url("", fmt::format("{}{}{}{}", scheme, replace_all(credentials, "@", "%40"),
                                  credentials.empty() ? "" : "@", rest));
}

std::string shown_address(std::string_view typed) {
  const auto [scheme, credentials, rest] = split_address(trim(typed));
  return without_credentials(fmt::format("{}{}", scheme, rest.substr(0, rest.find_first_of("?#"))));
}

std::string basic_authorization(std::string_view user, std::string_view password) {
  return "Basic " + base64(fmt::format("{}:{}", user, password));
}

}  // namespace gpuship::source
