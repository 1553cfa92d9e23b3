#include "findings/compilers.h"

#include <fmt/format.h>

#include <map>

#include "base/nested_path.h"
#include "findings/reasons.h"
#include "findings/remedies.h"

namespace gpuship::findings {
namespace {

using Fit = compat::CompilerFit::Kind;

Finding describe_compiler(const compat::PackageEvaluation& evaluation,
                          const compat::CompilerChoice& choice, const Devices& gpus,
                          const catalog::Catalog& catalog) {
  const Compiler& compiler = choice.fit.compiler;
  const Package* package = evaluation.own->package;
  const std::string what =
      is_installed(package) ? package->name : std::string(name_of(compiler.kind));
  Finding finding = make_finding(
      choice.driver_too_old ? FindingCode::driver_too_old : FindingCode::compiler_too_old,
      choice.file->path,
      fmt::format("{} is from CUDA {}", base_name(choice.file->path), compiler.release.text()),
      gpus, catalog);
  const catalog::Capability& row = *catalog.capability(gpus.front()->sm);
  if (choice.driver_too_old) {
    const std::string driver = software_text(choice.minimum);
    finding.message += fmt::format(", and what it compiles takes driver {}.", driver);
    finding.users_see = R"(CUDA error 200, "device kernel image is invalid")";
    finding.fix = fmt::format("Install driver {} or newer, or a build of {} for CUDA {}.", driver,
                              what, compiler.release.major - 1);
    finding.demand.driver = choice.minimum.value_or(compat::Minimum()).driver;
  } else if (choice.fit.kind == Fit::too_new) {
    const std::string last = row.last_cuda.value_or(Version()).text();
    finding.message += fmt::format(", and {} was the last to compile for sm_{}.", last, row.sm);
    finding.fix = fmt::format("Install a build of {} for CUDA {} or older.", what, last);
  } else {
    const std::string first = row.first_toolkit().text();
    finding.message += fmt::format(
        ", and sm_{} takes {}, so it can compile no kernel for this GPU.", row.sm, first);
    finding.fix =
        fmt::format("Install a {} for CUDA {} or newer.{}", what, first,
                    choice.is_ptxas() ? " For Triton, TRITON_PTXAS_PATH can name one." : "");
    if (is_installed(package)) finding.remedies = {remedy(Remedy::Kind::upgrade, *package)};
  }
  if (is_installed(package)) finding.place = package->title();
  return evaluation.by_compiler ? finding : as_warning(std::move(finding));
}

}  // namespace

std::vector<Finding> describe_compilers(const std::vector<Trial>& trials,
                                        const catalog::Catalog& catalog) {
  struct Affected {
    const compat::PackageEvaluation* package = nullptr;
    const compat::CompilerChoice* choice = nullptr;
    Devices gpus;
  };
  std::map<std::tuple<const Loadable*, Fit, unsigned>, Affected> affected;
  for (const Trial& trial : trials) {
    const Device& gpu = trial.machine.gpu;
    for (const compat::PackageEvaluation& package : trial.evaluation.packages) {
      const std::optional<compat::CompilerChoice>& choice = package.compiler;
      // Where nothing runs, a compiler that would not either is no news.
      if (!choice || !choice->fails() || is_installed(package.follows) ||
          (!package.by_compiler && trial.evaluation.of_code.verdict == compat::Verdict::none))
        continue;
      affected
          .try_emplace({choice->file, choice->fit.kind, choice->driver_too_old ? 0 : gpu.sm},
                       Affected{&package, &*choice})
          .first->second.gpus.push_back(&gpu);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(affected.size());
  for (const auto& [key, each] : affected)
    findings.push_back(describe_compiler(*each.package, *each.choice, each.gpus, catalog));
  return findings;
}

}  // namespace gpuship::findings
