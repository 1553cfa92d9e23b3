#include "compat/evaluate_package.h"

#include <algorithm>
#include <climits>
#include <map>

#include "base/nested_path.h"
#include "model/library_names.h"

namespace gpuship::compat {
namespace {

using Weight = FileEvaluation::Weight;
using Evaluations = std::vector<FileEvaluation*>;

bool runs(const FileEvaluation* file) {
  return file->judgement.verdict <= Verdict::jit;
}

bool is_dispensable(const FileEvaluation* file) {
  return file->standing.role == FileRole::optional || file->standing.role == FileRole::build_time;
}

// Leaves one of each set. It is as dispensable as the least so among them.
void choose_alternatives(const Input& input, const Machine& machine, Evaluations& files) {
  // A framework brings its own runtime, whatever the system has.
  std::optional<Version> installed = input.declared_toolkit(machine.gpu.vendor);
  if (!installed && machine.gpu.vendor == Vendor::amd) installed = machine.software.rocm;
  const auto rank = [&](const FileEvaluation* file) {
    const Judgement& own = file->judgement;
    // Of those that fit alike, the one that asks least of the driver.
    return std::tuple(
        installed ? input.alternative_of(*file->library).distance_from(*installed) : 0,
        UINT_MAX - gravity_of(own.verdict), !own.minimum,
        own.minimum ? own.minimum->requirement.release : Version());
  };
  std::map<std::string_view, Evaluations> sets;
  for (FileEvaluation* const& file : files) {
    if (const std::string& set = input.alternative_of(*file->library).set; !set.empty())
      sets[set].push_back(file);
  }
  for (const auto& [set, members] : sets) {
    for (FileEvaluation* file : members) file->weight = Weight::passed_over;
    FileEvaluation* best = std::ranges::min(members, {}, rank);
    best->weight = Weight::counts;
    if (!std::ranges::all_of(members, is_dispensable)) best->standing = {};
  }
  std::erase_if(files,
                [](const FileEvaluation* file) { return file->weight == Weight::passed_over; });
}

// Being loaded lazily is no excuse for a package's only way to the GPU.
bool can_go_without(const FileEvaluation& file, const GpuPackage& package,
                    const Evaluations& files) {
  const bool for_building = file.standing.role == FileRole::build_time;
  if (file.standing.evidence.kind == RoleEvidence::Kind::feature ||
      (for_building && is_installed(package.package)))
    return true;
  // Nobody means a package to go without the code that it names a release of its framework for.
  const auto* failure = std::get_if<LoadFailure>(&file.judgement.cause);
  const bool is_mismatch = failure != nullptr && failure->kind == LoadFailure::Kind::other_release;
  return (package.compiles_at_run_time && !is_mismatch) ||
         std::ranges::any_of(files, [&](const FileEvaluation* other) {
           if (other == &file || other->library->parts.empty() ||
               other->standing.role == FileRole::build_time)
             return false;
           if (for_building) return true;
           const bool starts =
               !is_dispensable(other) && other->judgement.verdict == Verdict::partial;
           return (runs(other) || starts) &&
                  (is_bundled(*file.library) || !is_bundled(*other->library));
         });
}

Weight weight_of(FileEvaluation& file, const Input& input, const GpuPackage& package,
                 const Evaluations& files) {
  if (file.accepted && std::ranges::any_of(files, runs)) return Weight::excused;
  // Loose files that fit the GPU were put there for it, and the others have no say in any case.
  if (!is_dispensable(&file) || (file.library->alternatives && !input.intent_is_stated()))
    return Weight::counts;
  if (!can_go_without(file, package, files)) return Weight::counts;
  const bool is_own = file.library->vendor_file == nullptr && !input.is_outside(*file.library);
  const bool at_stake = is_own || file.standing.role == FileRole::optional;
  return input.intent_is_stated() && at_stake ? Weight::against_intent : Weight::excused;
}

// From the first name that varies.
std::string last_names_of(std::string_view pattern) {
  const std::string_view fixed = pattern.substr(0, pattern.find('*'));
  return std::string(pattern.substr(fixed.size() - base_name(fixed).size()));
}

// Packages ship parts for libraries that users may add, as CuPy does for cuTENSOR.
Standing standing_before_weighing(const FileEvaluation& file, const Input& input) {
  const Standing& own = input.standing_of(*file.library);
  const auto stopped = input.load_problems().files().find(file.library->path);
  const auto* failure = std::get_if<LoadFailure>(&file.judgement.cause);
  if (own.role != FileRole::required || failure == nullptr ||
      !is_installed(file.library->package) ||
      (failure->kind != LoadFailure::Kind::missing &&
       failure->kind != LoadFailure::Kind::off_path) ||
      stopped->second.at_import)
    return own;
  // The package imports without it, and no GPU library is what it lacks.
  if (!is_of_gpu_toolkit(failure->library) &&
      input.load_problems().has_way_in(file.library->package))
    return {FileRole::optional, {RoleEvidence::Kind::feature, "what takes " + failure->library}};
  return {FileRole::optional, {RoleEvidence::Kind::lacks_library, failure->library}};
}

// The role that it has on this GPU.
Standing standing_after_weighing(const FileEvaluation& file, const Input& input) {
  using Kind = RoleEvidence::Kind;
  if (const std::string& set = input.alternative_of(*file.library).set; !set.empty())
    return {FileRole::alternative, {Kind::siblings, last_names_of(set)}};
  if (file.weight == Weight::against_intent) return {FileRole::required, {Kind::stated_intent}};
  if (file.weight == Weight::counts && is_dispensable(&file) && !file.library->alternatives)
    return {FileRole::required, {Kind::nothing_else_serves}};
  return file.standing;
}

}  // namespace

std::vector<const Judgement*> weigh_files(const Input& input, const Machine& machine,
                                          const GpuPackage& package,
                                          const std::vector<FileEvaluation*>& files) {
  for (FileEvaluation* file : files) file->standing = standing_before_weighing(*file, input);
  Evaluations chosen = files;
  choose_alternatives(input, machine, chosen);
  std::vector<const Judgement*> counted;
  std::vector<const Judgement*> stand_ins;
  bool has_own_code = false;
  for (FileEvaluation* file : chosen) {
    file->weight = weight_of(*file, input, package, chosen);
    if (file->judgement.cause == Cause(Reason::host_code_picks)) continue;
    if (file->weight != Weight::excused) {
      counted.push_back(&file->judgement);
      has_own_code = has_own_code || !is_bundled(*file->library);
    } else if (runs(file) && file->standing.role == FileRole::optional &&
               file->standing.evidence.kind != RoleEvidence::Kind::feature) {
      stand_ins.push_back(&file->judgement);
    }
  }
  if (!has_own_code) std::ranges::copy(stand_ins, std::back_inserter(counted));
  for (FileEvaluation* file : files) file->excuse = file->standing;
  for (FileEvaluation* file : files) file->standing = standing_after_weighing(*file, input);
  return counted;
}

Evidence evidence_of(const std::vector<const Judgement*>& files) {
  const auto count = [&](Verdict verdict) {
    return static_cast<std::size_t>(std::ranges::count(files, verdict, &Judgement::verdict));
  };
  const auto first = [&](Verdict verdict) {
    const auto found = std::ranges::find(files, verdict, &Judgement::verdict);
    return found == files.end() ? std::nullopt : std::optional((*found)->cause);
  };
  // A single file's own cause says more than a count of files.
  const auto share = [&](Share::Of of, std::size_t some) -> std::optional<Cause> {
    if (some == 0) return std::nullopt;
    return files.size() == 1 ? files.front()->cause : Share{of, some, files.size()};
  };
  Evidence evidence{
      .any_loads = count(Verdict::native) + count(Verdict::jit) + count(Verdict::partial) > 0,
      .doubt = first(Verdict::unknown),
      .jit = share(Share::Of::files_with_jit, count(Verdict::jit))};
  evidence.failure = evidence.any_loads ? share(Share::Of::files_that_fail,
                                                count(Verdict::partial) + count(Verdict::none))
                                        : first(Verdict::none);
  if (std::ranges::any_of(files, [](const Judgement* file) { return file->cause != Cause(); }))
    evidence.remark = files.size() == 1 ? files.front()->cause : Reason::files_set_modules_aside;
  return evidence;
}

void add_totals(const std::vector<const Judgement*>& files, const Device& gpu,
                const catalog::Catalog& catalog, Judgement& whole) {
  std::optional<Requirement> highest;
  for (const Judgement* file : files) {
    whole.ptx_bytes += file->ptx_bytes;
    if (file->through_driver) whole.through_driver = file->through_driver;
    if (!file->minimum) continue;
    if (!highest) highest = file->minimum->requirement;
    highest->raise_to(file->minimum->requirement);
  }
  if (highest) whole.minimum = minimum_for(*highest, gpu, catalog);
}

Judgement judge_package(const GpuPackage& package, const std::vector<const Judgement*>& files,
                        const Device& gpu, const catalog::Catalog& catalog) {
  if (files.empty()) {
    return {decide({.doubt = package.compiles_at_run_time ? Reason::compiled_at_run_time
                                                          : Reason::host_code_picks})};
  }
  Judgement whole;
  add_totals(files, gpu, catalog, whole);
  for (const Judgement* file : files) whole.modules += file->modules;
  Evidence evidence = evidence_of(files);
  if (evidence.any_loads && std::ranges::count(files, Verdict::none, &Judgement::verdict) > 0 &&
      is_next_to_none(whole.modules.loading(), whole.modules.missing))
    evidence.useless = Reason::next_to_none_loads;
  // Its builder is told all the same, who may have meant to ship machine code.
  if (evidence.jit && is_installed(package.package) && whole.ptx_bytes > 0 &&
      whole.ptx_bytes < kNoticeablePtxBytes) {
    evidence.jit.reset();
    evidence.remark = Reason::little_ptx;
  }
  static_cast<Decision&>(whole) = decide(evidence);
  const bool for_lack_of_code = std::ranges::any_of(files, [](const Judgement* file) {
    return file->verdict == Verdict::none && !file->minimum;
  });
  // No driver would help.
  if (evidence.useless && for_lack_of_code) whole.minimum.reset();
  return whole;
}

}  // namespace gpuship::compat
