#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compat/facts.h"
#include "compat/min_driver.h"
#include "compat/select.h"

namespace gpuship::compat {

// The library that a vendor's host code links to launch kernels.
struct Runtime {
  std::string_view library;  // "cudart"
  Need::Kind need;
};

// All that the engine must know of one vendor's driver. nvidia.cpp and amd.cpp each have one.
class VendorRules {
 public:
  virtual ~VendorRules() = default;

  virtual Runtime runtime() const = 0;

  // These take only modules, images and devices of the vendor.
  virtual bool fits(const Image& image, const Device& device) const = 0;
  virtual Selection select(const Module& module, const Device& device) const = 0;
  // How it loads on each of the vendor's GPUs. Modules of equal reach leave no gap between them.
  virtual std::vector<Load> reach(const Module& module, const catalog::Catalog& catalog) const = 0;
  // For each of the library's parts, without what its runtime and the GPU require.
  virtual std::vector<Outcome> outcomes_on(const Library& library, const Device& device,
                                           const catalog::Catalog& catalog) const = 0;

  virtual Requirement requirement_of(const Image& image, const catalog::Catalog& catalog) const = 0;
  virtual Minimum minimum_for(const Requirement& requirement, const Device& device,
                              const catalog::Catalog& catalog) const = 0;
  // Nothing if we cannot tell.
  virtual std::optional<bool> meets(const Software& software, const Requirement& requirement,
                                    const Device& device,
                                    const catalog::Catalog& catalog) const = 0;
  // The version of the vendor's part of it; empty if that is left open.
  virtual std::string version_in(const Software& software) const = 0;
  // True if the software is too new to support the GPU.
  virtual bool has_dropped(const Software& software, const Device& device) const = 0;
};

const VendorRules& rules_of(Vendor vendor);

}  // namespace gpuship::compat
