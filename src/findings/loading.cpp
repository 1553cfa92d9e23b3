#include "findings/loading.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/conflicts.h"
#include "findings/reasons.h"
#include "findings/remedies.h"
#include "formats/object/demangle.h"
#include "model/library_names.h"

namespace gpuship::findings {
namespace {

using compat::LoadProblem;
using compat::Stake;
using loader::Fault;
using Failure = compat::LoadFailure::Kind;

constexpr std::size_t kNamesOfLoading = 4;

// Of a file with kernels the engine has the last word, since other files may serve the GPU.
std::map<std::string_view, Stake> stakes_by_weight(const std::vector<Trial>& trials, bool survey) {
  using Weight = compat::FileEvaluation::Weight;
  std::map<std::string_view, Stake> stakes;
  for (const Trial& trial : trials) {
    for (const compat::FileEvaluation& file : trial.evaluation.files) {
      if (file.library->parts.empty()) continue;
      Stake stake = file.weight == Weight::excused ? Stake::optional : Stake::needed;
      if (file.weight == Weight::passed_over ||
          (file.weight == Weight::excused && file.excuse.role == compat::FileRole::build_time))
        stake = Stake::unused;
      Stake& kept = stakes.try_emplace(file.library->path, stake).first->second;
      kept = survey ? std::min(kept, stake) : std::max(kept, stake);
    }
  }
  return stakes;
}

Severity severity_at(const LoadProblem& problem, Stake stake) {
  using Effect = LoadProblem::Effect;
  if (stake == Stake::unused || problem.effect == Effect::remarkable) return Severity::note;
  if (stake == Stake::needed && problem.effect == Effect::stops) return Severity::error;
  // It links nothing for them, so it means to take them from whatever is loaded by then.
  if (stake == Stake::optional && problem.cause.kind == Failure::undefined &&
      problem.cause.library.empty())
    return Severity::note;
  // A library of the system is there on most, and nothing here could show that.
  const bool is_usual =
      problem.effect == Effect::unseen && !is_of_gpu_toolkit(problem.cause.library);
  return is_usual && (stake == Stake::optional || problem.faults.front()->deferred ||
                      lower_case(problem.cause.library).ends_with(".dll"))
             ? Severity::note
             : Severity::warning;
}

bool is_of_library(const Fault* fault) {
  return fault->symbols.empty() && fault->version.empty();
}

FindingCode code_for(const LoadProblem& problem) {
  if (problem.faults.front()->kind == Fault::Kind::too_old) return FindingCode::system_too_old;
  const bool lacks_library = std::ranges::any_of(
      problem.faults, [&](const Fault* fault) { return is_of_library(fault) && fault->certain; });
  return lacks_library || std::ranges::all_of(problem.faults, is_of_library)
             ? FindingCode::missing_library
             : FindingCode::undefined_symbol;
}

// ld.so stops at the first library, then at the first version, and then at the first symbol.
std::string loader_message(const LoadProblem& problem, FindingCode code) {
  const bool windows = lower_case(problem.cause.library).ends_with(".dll");
  const Fault& fault = *std::ranges::min(problem.faults, {}, [&](const Fault* each) {
    return std::pair(is_of_library(each) != (code == FindingCode::missing_library), each);
  });
  if (windows && fault.deferred)
    return fmt::format("an error or a crash at the first call that needs {}", fault.library);
  if (windows) {
    return fmt::format(R"("DLL load failed: The specified {} could not be found")",
                       fault.symbols.empty() ? "module" : "procedure");
  }
  if (!fault.symbols.empty() && !fault.lacks_version)
    return fmt::format(R"("undefined symbol: {}")", fault.symbols.front());
  if (!fault.version.empty())
    return fmt::format(R"("{}: version `{}' not found")", fault.library, fault.version);
  return fmt::format(R"("{}: cannot open shared object file")", fault.library);
}

using Problems = std::vector<const LoadProblem*>;

// What the cause does not say already.
std::string evidence_of(const Problems& problems) {
  const LoadProblem& first = *problems.front();
  std::vector<std::string> libraries;
  std::set<std::string_view> symbols;
  const Fault* example = nullptr;
  for (const LoadProblem* problem : problems) {
    for (const Fault* fault : problem->faults) {
      if (fault->kind == Fault::Kind::missing &&
          (problem == &first || first.cause.kind == Failure::missing))
        add_once(libraries, fault->library);
      if (fault->kind != Fault::Kind::undefined || fault->symbols.empty()) continue;
      symbols.insert(fault->symbols.begin(), fault->symbols.end());
      if (example == nullptr) example = fault;
    }
  }
  std::string text;
  const Failure kind = first.cause.kind;
  const bool names_it = kind == Failure::missing || kind == Failure::other_major ||
                        kind == Failure::deleted || kind == Failure::not_installed ||
                        kind == Failure::cpu_build;
  if (names_it) std::erase(libraries, first.cause.library);
  if (!libraries.empty()) {
    text += fmt::format(" {} {} missing{}.", in_words(libraries, kNamesOfLoading),
                        libraries.size() == 1 ? "is" : "are", names_it ? " too" : "");
  }
  if (example == nullptr) return text;
  const std::string symbol =
      object::demangle(example->of_other_string_abi.empty() ? example->symbols.front()
                                                            : example->of_other_string_abi);
  return text +
         fmt::format(" {} {}{}.",
                     example->library.empty() ? "No library has" : example->library + " lacks",
                     symbol,
                     symbols.size() == 1 ? ""
                                         : fmt::format(", one of {} that are undefined",
                                                       counted(symbols.size(), "symbol")));
}

std::string fix_for(const LoadProblem& problem, const Finding& finding) {
  if (problem.cause.kind == Failure::by_hand) return "Nothing to do.";
  if (!finding.remedies.empty()) return fix_in_words(finding.remedies);
  if (!is_installed(problem.package) || problem.cause.kind == Failure::system_too_old)
    return finding.fix;
  return finding.code == FindingCode::missing_library
             ? fmt::format("Install what provides {}.", problem.cause.library)
             : fmt::format("Install a build of {} for the libraries that are here.",
                           problem.package->name);
}

Finding describe_problems(const Problems& problems, Severity severity, Stake stake,
                          const compat::Input& input, const catalog::Catalog& catalog) {
  const LoadProblem& first = *problems.front();
  Finding finding = make_finding(code_for(first), first.file(), "", {}, catalog);
  std::vector<std::string> names;
  for (const LoadProblem* problem : problems) {
    add_once(names, base_name(problem->file()));
    if (problems.size() > 1) add_once(finding.paths, problem->file());
    if (!is_installed(problem->package) && problem->cause.kind != Failure::shadowed &&
        problem->cause.kind != Failure::overwritten)
      continue;
    for (Remedy& each : remedies_for(*problem, input, catalog)) {
      if (std::ranges::count(finding.remedies, each) == 0)
        finding.remedies.push_back(std::move(each));
    }
  }
  const char* role = stake == Stake::optional ? " (optional)" : "";
  if (stake == Stake::unused && first.cause.kind != Failure::by_hand)
    role = " (not known to be used)";
  finding.message = fmt::format("{}{}: {}.{}", in_words(names, kNamesOfLoading), role,
                                describe(compat::Cause(first.cause)), evidence_of(problems));
  if (first.effect == LoadProblem::Effect::unseen) finding.message += " The system may have it.";
  finding.severity = severity;
  finding.users_see = loader_message(first, finding.code);
  finding.fix = fix_for(first, finding);
  if (stake != Stake::needed && first.cause.kind != Failure::by_hand) {
    finding.fix = "Nothing to do, unless you need that part. If so: " + finding.fix;
    finding.remedies.clear();
  }
  if (is_installed(first.package)) finding.place = first.package->title();
  return finding;
}

// Its package has to be replaced in any case.
bool is_moot(const LoadProblem& problem, const Problems& errors) {
  const auto is_of_build = [](const LoadProblem& each) {
    return each.cause.kind >= Failure::cpu_build && each.cause.kind <= Failure::other_build;
  };
  return problem.package != nullptr && problem.cause.kind > Failure::other_build &&
         std::ranges::any_of(errors, [&](const LoadProblem* error) {
           return error->package == problem.package && is_of_build(*error);
         });
}

// The newest version that is needed is the one to have. Then the file that shows the cause alone.
auto merit_as_example(const LoadProblem* problem) {
  const std::string& wanted = problem->cause.wanted;
  const auto beside_the_point = std::ranges::count_if(problem->faults, [](const Fault* fault) {
    return fault->kind == Fault::Kind::missing && !is_of_gpu_toolkit(fault->library);
  });
  return std::tuple(DottedVersion::parse(wanted.substr(wanted.rfind('_') + 1)), -beside_the_point,
                    problem->faults.size());
}

// Packages that fail for one change to another package have one cause.
void merge_by_remedy(std::vector<Finding>& findings) {
  std::map<std::vector<Remedy>, std::vector<Finding>> by_remedy;
  std::vector<Finding> merged;
  for (Finding& finding : findings) {
    const bool is_shared = finding.severity == Severity::error && !finding.remedies.empty();
    (is_shared ? by_remedy[finding.remedies] : merged).push_back(std::move(finding));
  }
  for (auto& [remedies, alike] : by_remedy) {
    Finding& first = alike.front();
    std::vector<std::string> others;
    for (const Finding& other : alike | std::views::drop(1)) {
      if (first.paths.empty()) first.paths = {first.path};
      for (const std::string& path : other.paths.empty() ? std::vector{other.path} : other.paths)
        add_once(first.paths, path);
      if (other.place != first.place && !other.place.empty()) add_once(others, other.place);
    }
    if (!others.empty())
      first.message += fmt::format(" The same cause stops {}.", in_words(others, kNamesOfLoading));
    merged.push_back(std::move(first));
  }
  findings = std::move(merged);
}

}  // namespace

std::vector<Finding> describe_loading(const compat::Input& input, const std::vector<Trial>& trials,
                                      bool survey, const catalog::Catalog& catalog) {
  const std::map<std::string_view, Stake> weighed = stakes_by_weight(trials, survey);
  std::map<const LoadProblem*, Stake> stakes;
  for (const auto& [path, file] : input.load_problems().files()) {
    const auto by_weight = weighed.find(path);
    const Stake stake = by_weight == weighed.end() ? file.stake : by_weight->second;
    for (const LoadProblem* problem : file.problems)
      stakes[problem] = std::max(stakes[problem], stake);
  }
  Problems errors;
  for (const auto& [problem, stake] : stakes) {
    if (severity_at(*problem, stake) == Severity::error) errors.push_back(problem);
  }
  using Key = std::tuple<Severity, Failure, const Package*, Stake, std::string>;
  std::map<Key, Problems> groups;
  for (auto [problem, stake] : stakes) {
    const compat::LoadFailure& cause = problem->cause;
    if (cause.kind == Failure::by_hand || is_moot(*problem, errors)) stake = Stake::unused;
    std::string subject =
        cause.package.empty() || cause.kind == Failure::shadowed ? cause.library : cause.package;
    if (cause.kind == Failure::missing || cause.kind == Failure::by_hand) subject.clear();
    groups[{severity_at(*problem, stake), cause.kind, problem->package, stake, subject}].push_back(
        problem);
  }
  std::vector<Finding> findings;
  for (auto& [key, problems] : groups) {
    std::ranges::stable_sort(problems, std::greater(), merit_as_example);
    findings.push_back(
        describe_problems(problems, std::get<Severity>(key), std::get<Stake>(key), input, catalog));
  }
  merge_by_remedy(findings);
  std::ranges::move(describe_conflicts(input, errors, catalog), std::back_inserter(findings));
  return findings;
}

}  // namespace gpuship::findings
