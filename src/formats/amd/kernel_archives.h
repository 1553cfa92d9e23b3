#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/work.h"
#include "model/inventory.h"

// Files that hold a library's code objects outside it: ROCm's kpack and AOTriton's AKS2.
namespace gpuship::amd {

bool is_kpack(Bytes start);
bool is_aks2(Bytes start);

// One module for each key, which is in Module::source.
std::vector<Module> read_kpack(Bytes file, Budget& budget);

// The section .rocm_kpack_ref of a library whose code was moved out.
struct KpackReference {
  std::string name;  // a module's key is "<name>#<index of its wrapper>"
  std::vector<std::string> search_paths;
};
KpackReference read_kpack_reference(Bytes section);

// Its images name their targets only in their own headers, so this decodes the whole file.
Module read_aks2(Bytes file, const Work& work);

}  // namespace gpuship::amd
