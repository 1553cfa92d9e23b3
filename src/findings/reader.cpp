#include "findings/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/nested_path.h"
#include "base/source_text.h"
#include "base/text.h"
#include "findings/vendor.h"

namespace gpuship::findings {
namespace {

using compat::FileRole;
using Weight = compat::FileEvaluation::Weight;

constexpr std::size_t kFilesInMessage = 6;

// What its reader would ask an index for.
std::string name_to_install(const compat::Library& library) {
  if (is_installed(library.package) || is_published(library.package)) return library.package->name;
  return library.vendor_file != nullptr ? library.vendor_file->name
                                        : std::string(base_name(library.path));
}

void name_files(const SharedProblem& shared, const Stakes& stakes, Finding& finding) {
  const Package* package = shared.libraries.front()->package;
  const bool several = shared.libraries.size() > 1;
  std::vector<std::string> names;
  for (const compat::Library* library : shared.libraries) {
    const std::string_view name = base_name(library->path);
    // Many a package has several files called _C.so.
    const bool is_vague =
        name.starts_with("_C.") || std::ranges::count(shared.libraries, name, [](const auto* each) {
                                     return base_name(each->path);
                                   }) > 1;
    names.push_back(is_vague
                        ? fmt::format("{}/{}", base_name(NestedPath(library->path).parent()), name)
                        : std::string(name));
    if (several) finding.paths.push_back(library->path);
  }
  if (several) finding.place = counted(shared.libraries.size(), "file");
  if (is_installed(package)) finding.place = package->title();
  if (finding.place.empty() && stakes.weight != Weight::excused) return;
  std::string lead = in_words(names, kFilesInMessage);
  if (stakes.weight == Weight::excused) {
    lead += fmt::format(" ({}{}{})", name_of(stakes.role), stakes.feature.empty() ? "" : ", for ",
                        stakes.feature);
  }
  finding.message = fmt::format("{}: {}{}", lead, lower_case(finding.message.substr(0, 1)),
                                finding.message.substr(1));
}

bool is_little_ptx(const compat::Problem& problem) {
  const auto* jit = std::get_if<compat::Jit>(&problem.what);
  return jit != nullptr && !jit->relink && problem.ptx_bytes > 0 &&
         problem.ptx_bytes < compat::kNoticeablePtxBytes;
}

// What host code probably steers around is its builder's to look into.
bool is_only_for_builders(const SharedProblem& shared, const Stakes& stakes) {
  const compat::Problem& problem = shared.problem;
  if (problem.gap() == compat::Gap::dispatched ||
      (problem.doubtful && problem.is<compat::NoCode>()))
    return true;
  return stakes.weight == Weight::excused &&
         (stakes.role == FileRole::build_time ||
          (problem.is<compat::Jit>() && !stakes.feature.empty()));
}

std::string fix_for_installer(const SharedProblem& shared, const Stakes& stakes,
                              const catalog::Catalog& catalog, const Finding& finding) {
  const compat::Library& library = *shared.libraries.front();
  const VendorWords& words = words_of(library.vendor);
  const std::string what = name_to_install(library);
  if (const auto* old = std::get_if<compat::TooOld>(&shared.problem.what))
    return words.newer_software(*old, library, what, shared.gpus, catalog);
  if (shared.problem.is<compat::Jit>())
    return "Nothing to do. The first use is slow, and the driver keeps the result.";
  if (finding.severity == Severity::note) return "Nothing to do.";
  if (stakes.weight == Weight::excused)
    return fmt::format("Nothing to do, unless you need that part of {}.", what);
  std::string other = words.other_release(library, what, shared.gpus);
  if (is_published(library.package) && library.package->kind == Package::Kind::python &&
      !finding.gpus.empty())
    other += fmt::format(" `gpuship find {} --gpu {}` looks for one.", shell_word(what),
                         join(finding.gpus, ","));
  return finding.severity == Severity::error
             ? other
             : "Nothing to do, unless you see that error. If so: " + other;
}

}  // namespace

Stakes stakes_of(const compat::FileEvaluation& file, const compat::Input& input) {
  const compat::Library& library = *file.library;
  Stakes stakes{.weight = file.accepted ? Weight::counts : file.weight,
                .built_by_reader = !is_installed(library.package) &&
                                   !is_published(library.package) &&
                                   library.vendor_file == nullptr && !input.is_outside(library)};
  if (stakes.weight == Weight::counts) return stakes;
  stakes.role = file.excuse.role;
  if (file.excuse.evidence.kind == compat::RoleEvidence::Kind::feature)
    stakes.feature = file.excuse.evidence.subject;
  return stakes;
}

void fit_to_reader(const SharedProblem& shared, const Stakes& stakes, bool intent_is_stated,
                   const catalog::Catalog& catalog, Finding& finding) {
  if (finding.severity == Severity::error && stakes.weight == Weight::excused) {
    finding.severity = Severity::warning;
    finding.rules.insert(finding.rules.begin(),
                         {stakes.role == FileRole::optional ? "optional-file" : "build-time-file",
                          shared.problem.parts.size()});
    if (stakes.built_by_reader)
      finding.fix = "Nothing, if this GPU is to go without it. If not: " + finding.fix;
  } else if (finding.severity == Severity::error && stakes.weight == Weight::against_intent) {
    finding.by_stated_intent = true;
    finding.message += " The package may do without it, but the GPU is one that the build is for.";
    if (finding.rules.empty()) finding.rules = {{"stated-intent", shared.problem.parts.size()}};
  }
  // For a GPU that the build is for, even a little shows that a target was lost.
  if (is_little_ptx(shared.problem) && !(intent_is_stated && stakes.built_by_reader))
    finding.severity = Severity::note;
  if (is_installed(shared.libraries.front()->package) && is_only_for_builders(shared, stakes))
    finding.severity = Severity::note;
  if (!stakes.built_by_reader && !shared.problem.is<compat::NotUnderstood>()) {
    finding.fix = fix_for_installer(shared, stakes, catalog, finding);
    if (stakes.weight == Weight::excused || shared.problem.is<compat::Jit>())
      finding.users_see.clear();
  }
  name_files(shared, stakes, finding);
}

}  // namespace gpuship::findings
