// The static program for Linux has libcurl in place of the libraries that it cannot open.
#include <curl/curl.h>
#include <nss.h>

#include <map>

#include "base/shared_library.h"

namespace gpuship {
namespace {

using Symbols = std::map<std::string_view, void*>;

Symbols libcurl() {
  // These are built into glibc. Any other source that nsswitch.conf names is a shared library.
  __nss_configure_lookup("hosts", "files dns");
#define GPUSHIP_CURL(name) {"curl_" #name, reinterpret_cast<void*>(curl_##name)}
  return {GPUSHIP_CURL(global_init),   GPUSHIP_CURL(easy_init),
          GPUSHIP_CURL(easy_setopt),   GPUSHIP_CURL(easy_perform),
          GPUSHIP_CURL(easy_strerror), GPUSHIP_CURL(easy_cleanup),
          GPUSHIP_CURL(slist_append),  GPUSHIP_CURL(slist_free_all),
          GPUSHIP_CURL(getdate),       GPUSHIP_CURL(url),
          GPUSHIP_CURL(url_set),       GPUSHIP_CURL(url_get),
          GPUSHIP_CURL(url_cleanup),   GPUSHIP_CURL(free)};
}

}  // namespace

// A static program could open only libraries for the very glibc that it was built with.
SharedLibrary::SharedLibrary(const std::string& name) {
  if (name != "libcurl.so.4") return;
  static Symbols symbols = libcurl();
  handle_ = &symbols;
}

void* SharedLibrary::symbol(const char* name) const {
  const Symbols& symbols = *static_cast<const Symbols*>(handle_);
  const auto found = symbols.find(name);
  return found == symbols.end() ? nullptr : found->second;
}

}  // namespace gpuship
