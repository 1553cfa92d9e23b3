#include "source/web.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/files.h"
#include "base/needed_file.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/codec/stream.h"
#include "source/source.h"

namespace gpuship::source {

Place Place::of(const std::string& address) {
  if (is_web_address(address)) {
    return {.url = at_place([&] { return shown_address(address); },
                            [&] { return parse_url(address); })};
  }
  std::string folder = path_of_address(trim(address));
  if (folder.empty() || contains(folder, "://"))
    throw InputError("\"{}\" is neither a folder nor an http or https address",
                     shown_address(address));
  return {std::move(folder)};
}

Place Place::below(const std::string& name) const {
  if (!url) return {folder + "/" + name};
  const std::size_t query = std::min(url->text.find('?'), url->text.size());
  const std::string own = url->text.substr(0, query);
  return {.url =
              url->resolve(own + (own.ends_with('/') ? "" : "/") + name + url->text.substr(query))};
}

Web::Web(Settings settings, Network network)
    : Client(std::move(network)), settings_(std::move(settings)) {
  for (const Index& index : settings_.logins) {
    if (!is_web_address(index.address)) continue;
    Url url = *Place::of(index.address).url;  // NOLINT(bugprone-unchecked-optional-access)
    if (url.authorization.empty()) url.authorization = index.authorization;
    if (!url.authorization.empty()) logins_.push_back(std::move(url));
  }
  const std::string home = home_folder().value_or("");
  const std::string path = path_variable("NETRC").value_or(
      home + (kOnWindows && !is_file(home + "/.netrc") ? "/_netrc" : "/.netrc"));
  if (is_file(path))
    netrc_ = read_netrc(in_needed_file("netrc", path, [&] { return read_text(path, kMiB); }));
}

RemoteFile Web::file_of(const python::IndexFile& listed, const Place& base) {
  RemoteFile file{.name = listed.name, .digest = listed.digest, .bytes = listed.bytes};
  if (!base.url && !is_web_address(listed.link)) {
    file.path = path_of_address(listed.link);
    if (!is_absolute(file.path)) file.path = normal_path(base.folder + "/" + file.path);
    return file;
  }
  file.client = this;
  file.url =
      at_place([&] { return fmt::format("the link to {}", listed.name); },
               [&] { return base.url ? base.url->resolve(listed.link) : parse_url(listed.link); });
  return file;
}

Access Web::access_to(const Url& url, const Url& first) {
  Access access = settings_.access;
  const auto is_trusted = [&](const std::string& host) {
    return lower_case(host) == url.host || lower_case(host) == url.host + ":" + url.port;
  };
  access.is_unverified =
      access.is_unverified || std::ranges::any_of(settings_.trusted_hosts, is_trusted);
  // Installers read this one in capitals too, and libcurl does not.
  if (!access.proxy && !url.is_https && !environment_variable("http_proxy"))
    access.proxy = environment_variable("HTTP_PROXY");
  const auto is_index = [&](const Index& index) {
    return is_web_address(index.address) && url.is_at(parse_url(index.address));
  };
  // netrc's default is not for whichever host a link or a redirect names.
  if (netrc_.contains("") && url.is_at(first) && std::ranges::any_of(settings_.indexes, is_index))
    access.authorization = netrc_.at("");
  if (netrc_.contains(url.host)) access.authorization = netrc_.at(url.host);
  // One host can have several indexes, each with a login of its own.
  std::ptrdiff_t longest = -1;
  for (const Url& login : logins_) {
    const std::ptrdiff_t shared =
        std::ranges::mismatch(login.path, url.path).in1 - login.path.begin();
    if (!url.is_at(login) || shared <= longest) continue;
    longest = shared;
    access.authorization = login.authorization;
  }
  return access;
}

std::string Web::how_to_log_in() const {
  return "a password goes into ~/.netrc, or into the address as USER:PASSWORD@";
}

std::map<std::string, std::string> read_netrc(std::string_view text) {
  static const RE2 token(R"re(\s*(?:#[^\n]*|"((?:[^"\\]|\\.)*)"|(\S+)))re", RE2::Latin1);
  static const RE2 escape(R"(\\(.))", RE2::Latin1);
  static const RE2 value(R"re(\s*(?:"((?:[^"\\]|\\.)*)"|(\S+)))re", RE2::Latin1);
  std::map<std::string, std::pair<std::string, std::string>> logins;
  std::pair<std::string, std::string> ignored;
  auto* login = &ignored;
  re2::StringPiece rest(text);
  const auto next = [&](const RE2& form) -> std::optional<std::string> {
    std::string quoted;
    std::string bare;
    if (!RE2::Consume(&rest, form, &quoted, &bare)) return std::nullopt;
    RE2::GlobalReplace(&quoted, escape, R"(\1)");
    return quoted + bare;
  };
  while (const auto word = next(token)) {
    if (word == "machine" || word == "default") {
      const auto [entry, is_new] =
          logins.try_emplace(word == "machine" ? lower_case(next(value).value_or("?")) : "");
      login = is_new ? &entry->second : &ignored;
    }
    if (word == "login") login->first = next(value).value_or("");
    if (word == "password") login->second = next(value).value_or("");
  }
  std::map<std::string, std::string> authorizations;
  for (const auto& [host, each] : logins)
    authorizations[host] = basic_authorization(each.first, each.second);
  return authorizations;
}

Buffer decompressed(const Buffer& body, std::uint64_t most_bytes) {
  const auto format = codec::stream_format(body.bytes());
  return format ? codec::decompress(*format, body.bytes(), most_bytes) : body;
}

}  // namespace gpuship::source
