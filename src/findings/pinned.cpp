#include "findings/pinned.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::findings {
namespace {

// "libtorch_cuda.so" is of "torch".
bool is_library_of(const loader::Unresolved& library, const Package::Requirement& requirement) {
  const std::string stem = normal_package_name(library_stem(library.name));
  return !library.opened && is_gpu_library(library.name) &&
         (stem == requirement.name || stem.starts_with(requirement.name + "-"));
}

}  // namespace

std::vector<Finding> doubt_pinned_dependencies(const compat::Input& input,
                                               const std::vector<Device>& gpus,
                                               const catalog::Catalog& catalog) {
  std::map<const Package*, Version> toolkits;
  for (const compat::Library& library : input.libraries()) {
    if (library.package != nullptr && library.toolkit)
      toolkits[library.package] = std::max(toolkits[library.package], *library.toolkit);
  }
  std::vector<Finding> findings;
  for (const auto& [package, toolkit] : toolkits) {
    Devices later;
    for (const Device& gpu : gpus) {
      // Machine code for the first GPU of a major version serves the others too.
      const catalog::Capability* first = catalog.capability(gpu.sm / 10 * 10);
      if (gpu.vendor == Vendor::nvidia && first != nullptr && first->first_toolkit() > toolkit)
        later.push_back(&gpu);
    }
    for (const Package::Requirement& pin : package->requirements) {
      const auto& unresolved = input.closure().unresolved;
      const auto library = std::ranges::find_if(
          unresolved, [&](const auto& each) { return is_library_of(each, pin); });
      if (later.empty() || pin.pinned.empty() || library == unresolved.end()) continue;
      Finding finding =
          make_finding(FindingCode::dependency_gap, package->files.front(),
                       fmt::format("It pins {}=={}, and links its {}. It was built with CUDA {}, "
                                   "which is older than this "
                                   "GPU, so that release probably has no code for it.",
                                   pin.name, pin.pinned, library->name, toolkit.text()),
                       later, catalog);
      finding.fix = fmt::format(
          "Check with --prefix and a copy of {} {}. If it fails, {} for a newer {}.", pin.name,
          pin.pinned, package->installed ? "install a release" : "build", pin.name);
      findings.push_back(as_warning(std::move(finding)));
    }
  }
  return findings;
}

}  // namespace gpuship::findings
