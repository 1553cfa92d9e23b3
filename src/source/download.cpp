// HTTP through libcurl. Redirects are followed here, since each host has its own credentials and
// certificates.
#include "source/download.h"

#include <algorithm>
#include <array>
#include <exception>
#include <memory>

#include "base/files.h"
#include "base/limits.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "source/libcurl.h"

namespace gpuship::source {
namespace {

using Outcome = Transfer::Outcome;

constexpr long kConnectSeconds = 30;
constexpr long kStallSeconds = 60;
constexpr unsigned kMostRedirects = 20;
constexpr long kBufferBytes = 512L * 1024;
constexpr std::uint64_t kMostHeaderBytes = 256 * kKiB;

// The static program runs on any distribution, so its libcurl cannot know the place.
// On Windows it trusts what the machine trusts.
std::optional<std::string> system_ca_bundle() {
  if (kOnWindows) return std::nullopt;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Alpine
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                           "/etc/ssl/ca-bundle.pem",                             // SUSE
                           "/etc/ssl/cert.pem"}) {
    if (is_file(path)) return path;
  }
  return std::nullopt;
}

// The curl program reads these variables, but its library does not.
void set_access(const Libcurl& curl, CURL* handle, const Access& access) {
  const auto set = [&](CURLoption option, const std::optional<std::string>& text) {
    if (text) curl.easy_setopt(handle, option, text->c_str());
  };
  const auto system = system_ca_bundle();
  set(CURLOPT_PROXY_CAINFO, system);
  // Of these, the last that is set counts.
  set(CURLOPT_CAINFO, system);
  set(CURLOPT_CAINFO, environment_variable("SSL_CERT_FILE"));
  set(CURLOPT_CAINFO, environment_variable("CURL_CA_BUNDLE"));
  if (!environment_variable("CURL_CA_BUNDLE")) {
    set(CURLOPT_CAPATH, environment_variable("SSL_CERT_DIR"));
    set(CURLOPT_PROXY_CAPATH, environment_variable("SSL_CERT_DIR"));
  }
  set(is_folder(access.certificates.value_or("")) ? CURLOPT_CAPATH : CURLOPT_CAINFO,
      access.certificates);
  set(CURLOPT_SSLCERT, access.client_certificate);
  set(CURLOPT_SSLKEY, access.client_key);
  set(CURLOPT_PROXY, access.proxy);
  // Windows would refuse a company's own certificate for having no list of revocations.
  if (kOnWindows)
    curl.easy_setopt(handle, CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_REVOKE_BEST_EFFORT));
  if (!access.is_unverified) return;
  curl.easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
  curl.easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
}

void set_request(const Libcurl& curl, CURL* handle, const Request& request, const Url& url) {
  curl.easy_setopt(handle, CURLOPT_URL, url.text.c_str());
  if (request.form) curl.easy_setopt(handle, CURLOPT_POSTFIELDS, request.form->c_str());
  curl.easy_setopt(handle, CURLOPT_USERAGENT, "gpuship");
  curl.easy_setopt(handle, CURLOPT_PROTOCOLS, static_cast<long>(CURLPROTO_HTTP | CURLPROTO_HTTPS));
  curl.easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl.easy_setopt(handle, CURLOPT_TIMEOUT, static_cast<long>(request.deadline.count()));
  curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, kBufferBytes);
  curl.easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);  // The connection closes within the transfer.
  curl.easy_setopt(handle, CURLOPT_NOSIGNAL,
                   1L);  // Its signal handlers are not safe among threads.
}

bool is_redirect(const Transfer& reply) {
  return reply.status / 100 == 3 && reply.headers.contains("location");
}

Outcome outcome_of_status(const Transfer& reply, std::uint64_t offset) {
  const unsigned status = reply.status;
  const bool is_from_offset =
      reply.header("content-range").starts_with(fmt::format("bytes {}-", offset));
  if ((status == 200 && offset == 0) || (status == 206 && is_from_offset)) return Outcome::whole;
  // Servers that know no ranges have many ways to say so.
  constexpr std::array kNoRange = {200U, 206U, 400U, 405U, 416U, 501U};
  if (offset > 0 && std::ranges::count(kNoRange, status) > 0) return Outcome::no_resume;
  if (status == 404 || status == 410) return Outcome::absent;
  if (status == 403) return Outcome::forbidden;
  return status >= 500 || status == 408 || status == 429 ? Outcome::broken : Outcome::refused;
}

// One request to one host. An exception must not unwind through libcurl, so it waits here.
class Exchange {
 public:
  Exchange(const Request& request, const Sink& sink) : request_(request), sink_(sink) {}

  Transfer run(const Url& url, const Access& access) {
    const Libcurl& curl = libcurl();
    reply_.url = url;
    reply_.authorization = access.authorization;
    std::vector<std::string> lines = request_.headers;
    if (request_.offset > 0) lines.push_back(fmt::format("Range: bytes={}-", request_.offset));
    if (!access.authorization.empty()) lines.push_back("Authorization: " + access.authorization);
    std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(nullptr,
                                                                       curl.slist_free_all);
    for (const std::string& line : lines) {
      if (line.find_first_of("\r\n") != std::string::npos)
        return {Outcome::refused, "a header for it would have a line break"};
      headers.reset(curl.slist_append(headers.release(), line.c_str()));
    }
    std::array<char, CURL_ERROR_SIZE> detail{};
    const std::unique_ptr<CURL, decltype(curl.easy_cleanup)> handle(curl.easy_init(),
                                                                    curl.easy_cleanup);
    set_request(curl, handle.get(), request_, url);
    set_access(curl, handle.get(), access);
    curl.easy_setopt(handle.get(), CURLOPT_HTTPHEADER, headers.get());
    curl.easy_setopt(handle.get(), CURLOPT_HEADERFUNCTION, receive<&Exchange::take_header>);
    curl.easy_setopt(handle.get(), CURLOPT_HEADERDATA, this);
    curl.easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, receive<&Exchange::take_body>);
    curl.easy_setopt(handle.get(), CURLOPT_WRITEDATA, this);
    curl.easy_setopt(handle.get(), CURLOPT_ERRORBUFFER, detail.data());
    CURLcode code = CURLE_OK;
    // Under an older libcurl, TLS raises SIGPIPE on a connection that the server has closed.
    without_sigpipe([&] { code = curl.easy_perform(handle.get()); });
    if (error_) std::rethrow_exception(error_);
    if (reply_.outcome != Outcome::whole || (code == CURLE_OK && has_head_)) return reply_;
    constexpr std::array kPermanent = {CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT,
                                       CURLE_SSL_CERTPROBLEM, CURLE_PEER_FAILED_VERIFICATION,
                                       CURLE_SSL_CACERT_BADFILE};
    reply_.outcome = std::ranges::count(kPermanent, code) > 0 ? Outcome::refused : Outcome::broken;
    reply_.cause = detail.front() != '\0' ? detail.data() : curl.easy_strerror(code);
    // Windows words this as CERT_TRUST_IS_UNTRUSTED_ROOT, or the like.
    if (code == CURLE_PEER_FAILED_VERIFICATION && kOnWindows)
      reply_.cause = "its certificate is refused; " + reply_.cause;
    if (code == CURLE_OK) reply_.cause = "the reply ends within its headers";
    return reply_;
  }

 private:
  template <bool (Exchange::*take)(std::string_view)>
  static std::size_t receive(const char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      return (exchange.*take)({data, size}) ? size : 0;
    } catch (...) {
      exchange.error_ = std::current_exception();
      return 0;
    }
  }

  bool take_header(std::string_view line) {
    header_bytes_ += line.size();
    if (header_bytes_ > kMostHeaderBytes) {
      reply_.outcome = Outcome::refused;
      reply_.cause = "the reply's headers are over the limit of " + human_bytes(kMostHeaderBytes);
      return false;
    }
    if (has_head_) return true;
    if (line.starts_with("HTTP/")) {
      const std::vector<std::string_view> words = split(line, " \r\n");
      reply_.status = words.size() < 2 ? 0 : parse_number(words[1]).value_or(0);
      reply_.headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      reply_.headers.try_emplace(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
    if (!trim(line).empty() || reply_.status / 100 == 1) return true;
    has_head_ = true;
    reply_.outcome = outcome_of_status(reply_, request_.offset);
    if (reply_.outcome == Outcome::whole) return !request_.accepts || request_.accepts(reply_);
    reply_.cause = reply_.outcome == Outcome::absent
                       ? "it is not there"
                       : fmt::format("the server answers {}", reply_.status);
    return false;
  }

  bool take_body(std::string_view bytes) { return has_head_ && sink_(bytes); }

  const Request& request_;
  const Sink& sink_;
  Transfer reply_;
  bool has_head_ = false;
  std::uint64_t header_bytes_ = 0;
  std::exception_ptr error_;
};

}  // namespace

std::optional<std::uint64_t> Transfer::whole_size() const {
  const std::string range = header("content-range");
  return parse_number(status == 206 ? range.substr(range.find('/') + 1) : header("content-length"));
}

Transfer download(const Request& request, const Sink& sink) {
  Url url = request.url;
  for (unsigned redirects = 0; redirects <= kMostRedirects; ++redirects) {
    Access access = request.access ? request.access(url) : Access();
    for (const Url* own : {&request.url, static_cast<const Url*>(&url)}) {
      if (!own->authorization.empty() && url.is_at(*own)) access.authorization = own->authorization;
    }
    Transfer reply = Exchange(request, sink).run(url, access);
    if (!is_redirect(reply) || request.form) return reply;
    try {
      url = url.resolve(reply.header("location"));
    } catch (const InputError&) {
      return {Outcome::refused, "it redirects to something that is no http or https address"};
    }
    if (reply.url.is_https && !url.is_https)
      return {Outcome::refused, "it redirects from https to plain http"};
  }
  return {Outcome::refused, fmt::format("it has more than {} redirects", kMostRedirects)};
}

}  // namespace gpuship::source
