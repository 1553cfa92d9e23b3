#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/problem.h"
#include "findings/make.h"

namespace gpuship::findings {

// The words that differ between vendors: their tools, their flags and their error messages.
class VendorWords {
 public:
  virtual ~VendorWords() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view toolkit() const = 0;
  virtual std::string last_release_for(const Device& gpu) const = 0;

  // The change to a build that closes a gap, in the dialects that people build with. `scope` says
  // which sources, if not all.
  virtual std::string add_targets(const compat::Library& library,
                                  const std::vector<const Module*>& modules, const Devices& gpus,
                                  std::string_view scope) const = 0;

  // The same for someone who installs `what`, and does not build it.
  virtual std::string other_release(const compat::Library& library, const std::string& what,
                                    const Devices& gpus) const = 0;
  virtual std::string newer_software(const compat::TooOld& old, const compat::Library& library,
                                     const std::string& what, const Devices& gpus,
                                     const catalog::Catalog& catalog) const = 0;

  virtual Demand demand_of(const compat::TooOld& old, const compat::Library& library,
                           const catalog::Catalog& catalog) const = 0;
  // Words a finding whose fix adds targets so far. `fails` is as in "2 of 3 modules cannot load".
  virtual void describe_too_old(const compat::TooOld& old, const compat::Library& library,
                                const std::string& fails, const Devices& gpus,
                                const catalog::Catalog& catalog, Finding& finding) const = 0;
};

const VendorWords& nvidia_words();
const VendorWords& amd_words();

inline const VendorWords& words_of(Vendor vendor) {
  return vendor == Vendor::amd ? amd_words() : nvidia_words();
}

// For NVIDIA's `a` code, where `f` code would serve these GPUs too.
std::string widen_to_family(const std::vector<const Module*>& modules, const Devices& gpus);

}  // namespace gpuship::findings
