// HTTP through libcurl. A distribution's libcurl brings some thirty libraries, which every command
// would pay for at its start, so it is opened at the first download.
#include "source/download.h"

// The replacement for CURLOPT_PROTOCOLS is newer than the libcurl of Ubuntu 22.04.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <memory>
#include <optional>

#include "base/files.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace gpuship::source {
namespace {

using Outcome = Transfer::Outcome;

constexpr long kConnectSeconds = 30;
constexpr long kStallSeconds = 60;
constexpr long kTransferSeconds = 12L * 60 * 60;
constexpr long kMostRedirects = 50;
constexpr long kBufferBytes = 256L * 1024;

// cmake/static_program.cpp lists the same functions.
struct Libcurl {
  SharedLibrary library{"libcurl.so.4"};
  decltype(curl_global_init)* global_init =
      library.function<decltype(curl_global_init)>("curl_global_init");
  decltype(curl_easy_init)* init = library.function<decltype(curl_easy_init)>("curl_easy_init");
  decltype(curl_easy_setopt)* setopt =
      library.function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_perform)* perform =
      library.function<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_getinfo)* getinfo =
      library.function<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(curl_easy_strerror)* strerror =
      library.function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(curl_easy_cleanup)* cleanup =
      library.function<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  bool ready = global_init != nullptr && global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
};

// The static program runs on any distribution, so its libcurl cannot know the place.
std::optional<std::string> system_ca_bundle() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Alpine
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                           "/etc/ssl/ca-bundle.pem",                             // SUSE
                           "/etc/ssl/cert.pem"}) {
    if (is_file(path)) return path;
  }
  return std::nullopt;
}

// The curl program reads these variables, but its library does not.
void set_certificates(const Libcurl& curl, CURL* handle) {
  const auto set = [&](CURLoption option, const std::optional<std::string>& path) {
    if (path) curl.setopt(handle, option, path->c_str());
  };
  const auto system = system_ca_bundle();
  set(CURLOPT_PROXY_CAINFO, system);
  // Of these, the last that is set counts.
  set(CURLOPT_CAINFO, system);
  set(CURLOPT_CAINFO, environment_variable("SSL_CERT_FILE"));
  set(CURLOPT_CAINFO, environment_variable("CURL_CA_BUNDLE"));
  if (environment_variable("CURL_CA_BUNDLE")) return;
  set(CURLOPT_CAPATH, environment_variable("SSL_CERT_DIR"));
  set(CURLOPT_PROXY_CAPATH, environment_variable("SSL_CERT_DIR"));
}

void set_request(const Libcurl& curl, CURL* handle, const std::string& url, std::uint64_t offset) {
  constexpr long kHttps = CURLPROTO_HTTPS;
  constexpr long kEither = CURLPROTO_HTTP | CURLPROTO_HTTPS;
  curl.setopt(handle, CURLOPT_URL, url.c_str());
  curl.setopt(handle, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(offset));
  curl.setopt(handle, CURLOPT_USERAGENT, "gpuship");
  curl.setopt(handle, CURLOPT_FAILONERROR, 1L);
  curl.setopt(handle, CURLOPT_PROTOCOLS, kEither);
  curl.setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl.setopt(handle, CURLOPT_MAXREDIRS, kMostRedirects);
  curl.setopt(handle, CURLOPT_REDIR_PROTOCOLS,
              lower_case(url).starts_with("https:") ? kHttps : kEither);
  curl.setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl.setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.setopt(handle, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl.setopt(handle, CURLOPT_TIMEOUT, kTransferSeconds);
  curl.setopt(handle, CURLOPT_BUFFERSIZE, kBufferBytes);
  curl.setopt(handle, CURLOPT_FORBID_REUSE, 1L);  // The connection closes within the transfer.
  curl.setopt(handle, CURLOPT_NOSIGNAL, 1L);      // Its signal handlers are not safe among threads.
}

// An exception must not unwind through libcurl, so it waits here.
struct Receiver {
  const Sink* sink;
  std::exception_ptr error;
};

std::size_t receive(const char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& receiver = *static_cast<Receiver*>(context);
  try {
    return (*receiver.sink)({data, size}) ? size : 0;
  } catch (...) {
    receiver.error = std::current_exception();
    return 0;
  }
}

// Under an older libcurl, TLS raises SIGPIPE on a connection that the server has closed.
CURLcode perform_without_sigpipe(const Libcurl& curl, CURL* handle) {
  sigset_t pipe;
  sigset_t before;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, &before);
  const CURLcode code = curl.perform(handle);
  const timespec at_once{};
  sigtimedwait(&pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return code;
}

Outcome outcome_of(CURLcode code, long status) {
  if (code == CURLE_RANGE_ERROR || status == 416) return Outcome::no_resume;
  if (code == CURLE_OK) return Outcome::whole;
  if (code == CURLE_HTTP_RETURNED_ERROR) {
    if (status == 404 || status == 410) return Outcome::absent;
    if (status == 403) return Outcome::forbidden;
    return status >= 500 || status == 408 || status == 429 ? Outcome::broken : Outcome::refused;
  }
  constexpr std::array kPermanent = {CURLE_UNSUPPORTED_PROTOCOL,     CURLE_URL_MALFORMAT,
                                     CURLE_TOO_MANY_REDIRECTS,       CURLE_SSL_CERTPROBLEM,
                                     CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE};
  return std::ranges::count(kPermanent, code) > 0 ? Outcome::refused : Outcome::broken;
}

}  // namespace

Transfer download(const std::string& url, std::uint64_t offset, const Sink& sink) {
  static const Libcurl curl;
  if (!curl.ready)
    return {Outcome::refused, "downloads need libcurl.so.4, which is in Debian's libcurl4"};
  Receiver receiver{&sink};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::unique_ptr<CURL, decltype(curl.cleanup)> handle(curl.init(), curl.cleanup);
  set_request(curl, handle.get(), url, offset);
  set_certificates(curl, handle.get());
  curl.setopt(handle.get(), CURLOPT_WRITEFUNCTION, receive);
  curl.setopt(handle.get(), CURLOPT_WRITEDATA, &receiver);
  curl.setopt(handle.get(), CURLOPT_ERRORBUFFER, detail.data());

  const CURLcode code = perform_without_sigpipe(curl, handle.get());
  if (receiver.error) std::rethrow_exception(receiver.error);
  long status = 0;
  curl.getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  const Outcome outcome = outcome_of(code, status);
  if (outcome == Outcome::absent) return {outcome, "it is not there"};
  if (code == CURLE_OK) return {outcome};
  return {outcome, detail.front() != '\0' ? detail.data() : curl.strerror(code)};
}

}  // namespace gpuship::source
