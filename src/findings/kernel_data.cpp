#include "findings/kernel_data.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace gpuship::findings {

Finding describe_missing(const compat::MissingData& missing, const Devices& gpus,
                         const catalog::Catalog& catalog) {
  using amd::DataLibrary;
  const compat::DataSet& set = *missing.set;
  std::set<std::string> wanted;
  for (const Device* gpu : gpus) wanted.insert(gpu->amd.chip);
  std::set<std::string> present;
  for (const Target& target : set.code) {
    if (!target.chip.empty()) present.insert(target_name(ImageKind::amdgpu, target));
  }
  const std::string chips = in_words({wanted.begin(), wanted.end()});
  Finding finding = make_finding(
      FindingCode::missing_kernel_data, set.folder,
      fmt::format("{} lacks its {} for {}.", name_of(set.library),
                  is_tensile(set) ? "TensileLibrary index or kernels" : "files", chips),
      gpus, catalog);
  finding.targets.assign(present.begin(), present.end());
  if (!present.empty())
    finding.message += fmt::format(" It has files for {}.", in_words(finding.targets, 16));
  if (!missing.required) finding.severity = Severity::warning;
  finding.fix =
      fmt::format("Ship {}'s files for {}, from a release or a build that has that target.",
                  name_of(set.library), chips);
  switch (set.library) {
    case DataLibrary::rocblas:
      finding.users_see =
          R"("rocBLAS error: Cannot read .../TensileLibrary.dat", and the process aborts)";
      if (is_absent(set)) {
        finding.message = "rocBLAS is here, but its folder of kernels is not.";
        finding.fix = "Ship rocblas/library beside it, unless another package provides that.";
      }
      break;
    case DataLibrary::hipblaslt:
      finding.users_see =
          R"("rocblaslt error: Cannot read .../TensileLibrary_lazy_<gfx>.dat", unless the caller turns to rocBLAS)";
      break;
    case DataLibrary::miopen:
      finding.users_see =
          R"("Missing system database file", and a slow first run while MIOpen compiles and tunes)";
      break;
    case DataLibrary::aotriton:
      finding.users_see =
          "slower attention, or an error where a program insists on the fused kernels";
      break;
  }
  return finding;
}

}  // namespace gpuship::findings
