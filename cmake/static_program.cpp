// All that the static program has and the ordinary one has not: fmt and toml++, of which Debian
// ships no static archive, and libcurl in place of the libraries that it cannot open.
#define TOML_IMPLEMENTATION

#include <curl/curl.h>
#include <fmt/format-inl.h>
#include <nss.h>
#include <toml++/toml.h>

#include <map>

#include "base/shared_library.h"

// The templates that fmt's headers leave to its library.
namespace fmt::detail {
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
template std::locale locale_ref::get<std::locale>() const;
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
}  // namespace fmt::detail

namespace gpuship {
namespace {

using Symbols = std::map<std::string_view, void*>;

Symbols libcurl() {
  // These are built into glibc. Any other source that nsswitch.conf names is a shared library.
  __nss_configure_lookup("hosts", "files dns");
  return {{"curl_global_init", reinterpret_cast<void*>(curl_global_init)},
          {"curl_easy_init", reinterpret_cast<void*>(curl_easy_init)},
          {"curl_easy_setopt", reinterpret_cast<void*>(curl_easy_setopt)},
          {"curl_easy_perform", reinterpret_cast<void*>(curl_easy_perform)},
          {"curl_easy_getinfo", reinterpret_cast<void*>(curl_easy_getinfo)},
          {"curl_easy_strerror", reinterpret_cast<void*>(curl_easy_strerror)},
          {"curl_easy_cleanup", reinterpret_cast<void*>(curl_easy_cleanup)}};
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
