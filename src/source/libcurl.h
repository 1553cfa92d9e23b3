#pragma once

// The replacement for CURLOPT_PROTOCOLS is newer than the libcurl of Ubuntu 22.04.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include "base/error.h"
#include "base/shared_library.h"

// A distribution's libcurl brings some thirty libraries, which every command would pay for at its
// start, so it is opened at the first use. The Windows program has its own.
namespace gpuship::source {

// cmake/static_program.cpp lists the same functions.
struct Libcurl {
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#ifdef CURL_STATICLIB
#define GPUSHIP_CURL(name) decltype(curl_##name)* name = curl_##name
#else
  SharedLibrary library{"libcurl.so.4"};
#define GPUSHIP_CURL(name) \
  decltype(curl_##name)* name = library.function<decltype(curl_##name)>("curl_" #name)
#endif
  GPUSHIP_CURL(global_init);
  GPUSHIP_CURL(easy_init);
  GPUSHIP_CURL(easy_setopt);
  GPUSHIP_CURL(easy_perform);
  GPUSHIP_CURL(easy_strerror);
  GPUSHIP_CURL(easy_cleanup);
  GPUSHIP_CURL(slist_append);
  GPUSHIP_CURL(slist_free_all);
  GPUSHIP_CURL(getdate);
  GPUSHIP_CURL(url);
  GPUSHIP_CURL(url_set);
  GPUSHIP_CURL(url_get);
  GPUSHIP_CURL(url_cleanup);
  GPUSHIP_CURL(free);
#undef GPUSHIP_CURL
  // NOLINTEND(bugprone-macro-parentheses)

  bool ready = url != nullptr && global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
};

// Throws CommandError.
inline const Libcurl& libcurl() {
  static const Libcurl curl;
  if (!curl.ready) throw CommandError("downloads need libcurl.so.4, which is in Debian's libcurl4");
  return curl;
}

}  // namespace gpuship::source
