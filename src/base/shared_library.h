#pragma once

#include <string>

namespace gpuship {

// A library of this machine, opened at run time. It is never closed: drivers leave threads behind.
// The static program opens none, and finds only what cmake/static_program.cpp links in.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name);

  // Null if the library or the function is not there.
  template <typename Signature>
  Signature* function(const char* name) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Signature*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace gpuship
