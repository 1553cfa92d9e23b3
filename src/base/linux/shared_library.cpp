#include "base/shared_library.h"

#include <dlfcn.h>

namespace gpuship {

// Both are weak, so that the static program can replace them and share every object file.

[[gnu::weak]] SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

[[gnu::weak]] void* SharedLibrary::symbol(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace gpuship
