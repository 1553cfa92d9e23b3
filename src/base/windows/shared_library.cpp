#include "base/shared_library.h"

#include "base/paths.h"
#include "base/windows/win32.h"

namespace gpuship {

// A bare name is looked for in System32 alone, and never in the folder that is being checked.
SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(LoadLibraryExW(win32::wide(native_path(name)).c_str(), nullptr,
                             LOAD_LIBRARY_SEARCH_SYSTEM32)) {}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace gpuship
