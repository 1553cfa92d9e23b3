#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "compat/library.h"

namespace gpuship::compat {

struct LoadedImage {
  const Module* module = nullptr;
  const Image* image = nullptr;
};

// What the driver takes from the library for this GPU. -rdc code comes as its linked module.
std::vector<LoadedImage> loaded_images(const Library& library, const Device& gpu,
                                       const catalog::Catalog& catalog);

struct KernelFault {
  enum class Kind : std::uint8_t {
    absent,  // from this image, and there for other targets
    stub,    // here, and real for other targets
    traps,   // for every target
  };

  Kind kind = Kind::absent;
  std::string_view kernel;
  LoadedImage in;
};

// Where the GPU is newer than a module's `a` or `f` code, and takes older PTX in which that code's
// kernels are stubs.
std::vector<KernelFault> stubs_in_fallbacks(const Library& library, const Device& gpu);

// Compares the kernels in each loaded image of one library with those in its siblings.
class KernelFaults {
 public:
  KernelFaults(const Library& library, const catalog::Catalog& catalog)
      : library_(library), catalog_(catalog) {}

  std::vector<KernelFault> on(const Device& gpu);

 private:
  const Library& library_;
  const catalog::Catalog& catalog_;
  std::map<const Image*, std::vector<KernelFault>> by_image_;  // many GPUs take the same one
};

}  // namespace gpuship::compat
