#include "commands/link/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <map>
#include "base/nested_path.h"
#include "base/text.h"
#include "compat/nvidia.h"
#include "findings/make.h"
#include "formats/object/demangle.h"

namespace gpuship::link {
namespace {

using nvlink::Attempt;
using nvlink::Choice;
using nvlink::Fault;
using nvlink::Job;
using nvlink::Unit;
using nvlink::Verdict;
using Kind = Fault::Kind;
using Weight = Fault::Weight;
using Faults = std::vector<const Fault*>;

constexpr std::size_t kMostNames = 3;

std::string shown(const nvidia::Symbol* symbol) {
  return symbol == nullptr ? "" : object::demangle(symbol->name);
}

// "libx.a!a.o".
std::string short_path(const Unit& unit) {
  const std::string& file = unit.in_archive() ? unit.binary->archive : unit.path();
  return unit.path().substr(file.size() - base_name(file).size());
}

std::string paths_of(const Faults& faults) {
  std::vector<std::string> paths;
  for (const Fault* fault : faults) {
    if (paths.empty() || paths.back() != short_path(*fault->unit))
      paths.push_back(short_path(*fault->unit));
  }
  return in_words(paths, kMostNames);
}

std::string symbols_of(const Faults& faults) {
  std::vector<std::string> names;
  for (const Fault* fault : faults) {
    if (fault->symbol != nullptr)
      names.push_back(names.size() <= kMostNames ? shown(fault->symbol) : "");
  }
  return in_words(names, kMostNames);
}

std::string built_for(const Unit& unit) {
  return join(target_names({unit.module}), " ");
}

const std::string& file_of(const Unit& unit) {
  return unit.in_archive() ? unit.binary->archive : unit.path();
}

// "12.9, and 13.1 to 13.5".
std::string linkers_with(Verdict verdict, const std::vector<Attempt>& attempts) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < attempts.size(); first = ++last) {
    if (attempts[first].verdict() != verdict) continue;
    while (last + 1 < attempts.size() && attempts[last + 1].verdict() == verdict) ++last;
    runs.push_back(attempts[first].nvlink.text() +
                   (last > first ? " to " + attempts[last].nvlink.text() : ""));
  }
  return in_words(runs);
}

std::string summary(const Fault& fault, const Attempt& attempt) {
  const auto count =
      static_cast<std::uint64_t>(std::ranges::count_if(attempt.faults, [&](const Fault& each) {
        return each.kind == fault.kind && each.weight == fault.weight;
      }));
  switch (fault.kind) {
    case Kind::no_such_target:
      return fmt::format("nvlink {} has no such target", attempt.nvlink.text());
    case Kind::refused:
      return fmt::format("nvlink stops at {}", target_name(*fault.image));
    case Kind::too_new:
      return "an input is newer than nvlink";
    case Kind::undefined:
      return counted(count, "undefined symbol");
    case Kind::duplicate:
      return counted(count, "duplicate symbol");
    case Kind::size:
      return counted(count, "variable") + " of two sizes";
    case Kind::registers:
      return "a kernel's register limit";
    case Kind::not_offered:
      return fmt::format("no code for it in {}", base_name(file_of(*fault.unit)));
    default:
      return fault.image->kind == ImageKind::lto ? "LTO-IR hides its symbols"
                                                 : "an image is not understood";
  }
}

std::string summary(const Attempt& attempt, const Job& job) {
  if (attempt.verdict() != Verdict::links) {
    const auto gravest = std::ranges::min_element(attempt.faults, {}, [](const Fault& fault) {
      return std::pair(fault.weight, fault.kind != Kind::opaque && fault.kind != Kind::not_offered);
    });
    return summary(*gravest, attempt);
  }
  std::vector<std::string> stand_ins;
  for (std::size_t index = 0; index < job.units.size(); ++index) {
    const Image* image = attempt.choices[index].image;
    if (image != nullptr &&
        (image->kind == ImageKind::ptx || image->target.sm != attempt.target.sm))
      add_once(stand_ins, target_name(*image));
  }
  std::vector<std::string> parts;
  if (!stand_ins.empty()) parts.push_back("through " + in_words(stand_ins));
  if (const auto skipped = std::ranges::count(attempt.faults, Kind::skipped, &Fault::kind))
    parts.push_back("without " + counted(static_cast<std::uint64_t>(skipped), "skipped object"));
  return join(parts, "; ");
}

// nvlink passes such a link, and its result has none of the code that was to be linked.
bool skips_every_object(const Attempt& attempt, const Job& job) {
  const bool archives_only = job.archives_only();
  for (std::size_t index = 0; index < attempt.choices.size(); ++index) {
    if (attempt.choices[index].kind != Choice::Kind::skipped &&
        (archives_only || !job.units[index].in_archive()))
      return false;
  }
  return true;
}

std::string use_of(const Undefined& undefined) {
  if (undefined.caller.empty()) return undefined.name;
  if (undefined.kernel.empty() || undefined.kernel == undefined.caller)
    return fmt::format("{}, used by {}", undefined.name, undefined.caller);
  return fmt::format("{}, used by {} from {}", undefined.name, undefined.caller, undefined.kernel);
}

std::string toolkit_text(const Image& image, const catalog::Catalog& catalog) {
  const auto toolkit = compat::toolkit_of(image, catalog);
  return toolkit ? "CUDA " + toolkit->text()
                 : "PTX ISA " + image.ptx_isa.value_or(Version()).text();
}

std::string lacking_target(const Attempt& attempt, const catalog::Catalog& catalog) {
  std::string text =
      fmt::format("nvlink {} has no {}.", attempt.nvlink.text(), sm_name(attempt.target));
  const catalog::Capability* row = catalog.capability(attempt.target.sm);
  if (row == nullptr || row->built_by(attempt.nvlink)) return text;
  if (row->last_cuda && attempt.nvlink > *row->last_cuda)
    return text + fmt::format(" The last toolkit with it is CUDA {}.", row->last_cuda->text());
  return text + fmt::format(" The first toolkit with it is CUDA {}.", row->first_toolkit().text());
}

std::string register_fault(const Faults& faults) {
  const Fault& first = *faults.front();
  const std::string more =
      faults.size() > 1
          ? fmt::format(" So it is with {}.", counted(faults.size() - 1, "more kernel"))
          : "";
  if (first.weight != Weight::fatal) {
    return fmt::format(
        "{} has a register limit and calls {} in {}. One of them is PTX, so whether it fits shows "
        "only when that is compiled.{}",
        shown(first.root), shown(first.symbol), short_path(*first.unit), more);
  }
  return fmt::format("{} may use {} registers, and calls {} in {}, which uses {}.{}",
                     shown(first.root), first.root->register_limit, shown(first.symbol),
                     short_path(*first.unit), first.symbol->registers, more);
}

// All that a finding's words are made of. Targets for which it is equal share the finding.
struct Subject {
  struct Place {
    const Unit* unit = nullptr;
    const Unit* other = nullptr;
    std::array<std::string_view, 3> symbols;

    auto operator<=>(const Place&) const = default;
  };

  Kind kind;
  Weight weight;
  Severity severity;
  std::vector<Place> places;
  std::vector<std::pair<Version, Verdict>> linkers;  // where it matters which
  Target target;
  std::optional<Version> made_by;
  std::pair<std::uint64_t, std::uint64_t> figures;

  auto operator<=>(const Subject&) const = default;
};

Subject subject_of(const Faults& faults, const nvlink::Prediction& prediction, Severity severity,
                   const catalog::Catalog& catalog) {
  const Fault& first = *faults.front();
  const Attempt& attempt = prediction.worst();
  const auto name = [](const nvidia::Symbol* symbol) {
    return symbol == nullptr ? std::string_view() : symbol->name;
  };
  Subject subject{first.kind, first.weight, severity};
  for (const Fault* fault : faults) {
    Subject::Place& place = subject.places.emplace_back(fault->unit, fault->other);
    place.symbols = {name(fault->symbol), name(fault->user), name(fault->root)};
  }
  if (first.kind <= Kind::too_new) subject.linkers = {{attempt.nvlink, Verdict::fails}};
  if (!prediction.linkers_agree) {
    for (const Attempt& each : prediction.attempts)
      subject.linkers.emplace_back(each.nvlink, each.verdict());
  }
  if (first.kind == Kind::no_such_target) subject.target = attempt.target;
  if (first.kind == Kind::refused) subject.target = first.image->target;
  if (first.kind == Kind::too_new) subject.made_by = compat::toolkit_of(*first.image, catalog);
  if (first.kind == Kind::size) subject.figures = {first.symbol->bytes, first.other_bytes};
  if (first.kind == Kind::registers && first.weight == Weight::fatal)
    subject.figures = {first.root->register_limit, first.symbol->registers};
  return subject;
}

// Faults with one cause become one finding, over all their targets.
class Explainer {
 public:
  Explainer(const Job& job, const nvlink::Exports& exports, const catalog::Catalog& catalog)
      : job_(job), exports_(exports), catalog_(catalog) {}

  Result add(const nvlink::Prediction& prediction);
  std::vector<Finding> findings(const std::vector<Version>& linkers) const;

 private:
  Undefined describe(const Fault& fault);
  std::string nearest_to(const std::string& symbol);
  void add_findings(const nvlink::Prediction& prediction, Result& result);
  Finding word(const Faults& faults, const Attempt& attempt);
  Finding word_undefined(const Faults& faults);

  const Job& job_;
  const nvlink::Exports& exports_;
  const catalog::Catalog& catalog_;
  std::vector<Finding> findings_;
  std::map<Subject, std::size_t> finding_of_;
  std::multimap<std::string, std::string> exports_by_family_;  // filled at the first need
  std::map<std::string, std::string> nearest_;
};

std::string Explainer::nearest_to(const std::string& symbol) {
  // Past this length the distance is slow to take and says little.
  constexpr std::size_t kLongestName = 400;
  constexpr std::size_t kMostCandidates = 200;
  const auto [known, fresh] = nearest_.try_emplace(symbol);
  if (!fresh) return known->second;
  const auto last_word = [](std::string_view name) {
    const std::string family = lower_case(object::family_name(name));
    return family.substr(family.rfind(':') + 1);
  };
  if (exports_by_family_.empty()) {
    for (const auto& [name, places] : exports_.all())
      exports_by_family_.emplace(last_word(name), name);
  }
  const std::string wanted = object::demangle(symbol).substr(0, kLongestName);
  std::size_t least = SIZE_MAX;
  std::size_t tried = 0;
  for (auto [at, end] = exports_by_family_.equal_range(last_word(symbol));
       at != end && tried < kMostCandidates; ++at, ++tried) {
    const std::string name = object::demangle(at->second);
    const std::size_t distance = edit_distance(wanted, name.substr(0, kLongestName));
    if (distance >= least) continue;
    least = distance;
    known->second = name == at->second ? "extern \"C\" " + name : name;
  }
  return known->second;
}

Undefined Explainer::describe(const Fault& fault) {
  Undefined undefined{fault.symbol->name, shown(fault.symbol), fault.unit->path(),
                      shown(fault.user)};
  if (fault.root != nullptr && fault.root->kind == nvidia::Symbol::Kind::kernel)
    undefined.kernel = shown(fault.root);
  for (const auto& [unit, image] : exports_.of(undefined.symbol)) {
    if (undefined.defined_in.empty() || undefined.defined_in.back().path != unit->path())
      undefined.defined_in.push_back({unit->path()});
    add_once(undefined.defined_in.back().targets, target_name(*image));
  }
  if (undefined.defined_in.empty()) undefined.nearest = nearest_to(undefined.symbol);
  return undefined;
}

Finding Explainer::word_undefined(const Faults& faults) {
  const Fault& first = *faults.front();
  const Undefined described = describe(first);
  std::vector<std::string> uses;
  for (std::size_t index = 0; index < std::min(faults.size(), kMostNames); ++index)
    uses.push_back(use_of(describe(*faults[index])));
  if (faults.size() > uses.size())
    uses.push_back(fmt::format("and {} more", faults.size() - uses.size()));

  Finding finding = findings::make_finding(FindingCode::undefined_device_symbol, first.unit->path(),
                                           "", {}, catalog_);
  if (described.defined_in.empty()) {
    finding.message = fmt::format("Absent everywhere: {}.", join(uses, "; "));
    finding.fix = "Add the object or archive that defines it, built with -rdc=true.";
    if (!described.nearest.empty()) {
      finding.message += fmt::format(" The nearest is {}.", described.nearest);
      finding.fix =
          "Declare it as it is defined: the header may be of another release than the archive.";
    } else if (!job_.without_rdc.empty()) {
      finding.message += fmt::format(
          " A link gets nothing from {}: only objects built with -rdc=true offer symbols.",
          in_words({job_.without_rdc.begin(), job_.without_rdc.end()}, kMostNames));
    }
  } else {
    finding.targets = described.defined_in.front().targets;
    finding.message =
        fmt::format("Absent for this target: {}. {} has {} only for {}.", join(uses, "; "),
                    short_path(*exports_.of(described.symbol).front().unit),
                    faults.size() == 1 ? "it" : "them", join(finding.targets, " "));
  }
  if (first.weight != Weight::harmless) return finding;
  finding.message += job_.archives_only()
                         ? " Whoever links the archive has to define it."
                         : " The link passes only because no host code launches that kernel, and "
                           "fails once it has an input that nvcc did not compile.";
  return finding;
}

Finding Explainer::word(const Faults& faults, const Attempt& attempt) {
  const Fault& first = *faults.front();
  const auto finding = [&](FindingCode code, std::string message) {
    return findings::make_finding(
        code, first.unit != nullptr ? file_of(*first.unit) : job_.inputs.front(),
        std::move(message), {}, catalog_);
  };
  switch (first.kind) {
    case Kind::no_such_target:
      return finding(FindingCode::unsupported_target, lacking_target(attempt, catalog_));
    case Kind::refused:
      return finding(
          FindingCode::wrong_target_input,
          fmt::format("nvlink {} picks the {} image of {}, which is for another target.",
                      attempt.nvlink.text(), target_name(*first.image), paths_of(faults)));
    case Kind::too_new:
      return finding(
          FindingCode::newer_than_linker,
          fmt::format("{} came from {}, which nvlink {} does not read.", paths_of(faults),
                      toolkit_text(*first.image, catalog_), attempt.nvlink.text()));
    case Kind::undefined:
      return word_undefined(faults);
    case Kind::duplicate:
      return finding(FindingCode::duplicate_device_symbol,
                     fmt::format("Both {} and {} define {}.", short_path(*first.other),
                                 paths_of(faults), symbols_of(faults)));
    case Kind::size:
      return finding(FindingCode::device_size_mismatch,
                     fmt::format("{} has {} in {} and {} in {}.", symbols_of(faults),
                                 counted(first.other_bytes, "byte"), short_path(*first.other),
                                 with_commas(first.symbol->bytes), short_path(*first.unit)));
    case Kind::registers:
      return finding(FindingCode::register_limit, register_fault(faults));
    case Kind::not_offered:
      return finding(
          FindingCode::undefined_device_symbol,
          fmt::format("Absent for this target: {}. nvlink silently skips {}, built for {}.",
                      first.symbol != nullptr ? symbols_of(faults) : "all symbols",
                      paths_of(faults), built_for(*first.unit)));
    case Kind::skipped:
      return finding(FindingCode::skipped_object,
                     fmt::format("nvlink {}skips {}, built for {}.{}",
                                 first.unit->in_archive() ? "silently " : "", paths_of(faults),
                                 built_for(*first.unit),
                                 first.symbol == nullptr ? ""
                                                         : " The result lacks kernels such as " +
                                                               shown(first.symbol) + "."));
    default:
      break;
  }
  const bool lto = first.image->kind == ImageKind::lto;
  Finding opaque =
      finding(FindingCode::not_understood,
              fmt::format("The symbols of {} cannot be read: it has {}.", paths_of(faults),
                          lto ? "LTO-IR, and no cubin for this target"
                              : "an image of a kind that gpuship does not know"));
  if (lto) opaque.fix = "Link with -dlto. For a prediction, build it with a cubin too.";
  return opaque;
}

void Explainer::add_findings(const nvlink::Prediction& prediction, Result& result) {
  const Attempt& attempt = prediction.worst();
  const bool certain = prediction.linkers_agree;
  std::map<std::string, std::size_t> group_of;
  std::vector<Faults> groups;
  for (const Fault& fault : attempt.faults) {
    std::string cause = fault.unit != nullptr ? file_of(*fault.unit) + built_for(*fault.unit) : "";
    if (fault.other != nullptr && fault.kind == Kind::duplicate) cause += fault.other->path();
    if (fault.kind == Kind::size) cause = fault.symbol->name;
    if (fault.kind == Kind::undefined) {
      const Undefined& undefined = result.undefined.emplace_back(describe(fault));
      cause = undefined.path + undefined.nearest;
      for (const auto& [path, targets] : undefined.defined_in) cause += path + join(targets, " ");
    }
    const auto [group, fresh] =
        group_of.try_emplace(fmt::format("{} {} {}", static_cast<int>(fault.kind),
                                         static_cast<int>(fault.weight), cause),
                             groups.size());
    if (fresh) groups.emplace_back();
    groups[group->second].push_back(&fault);
  }
  for (const Faults& faults : groups) {
    Finding finding = word(faults, attempt);
    if (faults.front()->weight != Weight::fatal || !certain)
      finding.severity = std::max(finding.severity, Severity::warning);
    if (certain && faults.front()->kind == Kind::skipped && skips_every_object(attempt, job_))
      finding.severity = Severity::error;
    if (!certain)
      finding.message += fmt::format(" It {}; --nvlink says which you use.", result.because);
    const auto [known, fresh] = finding_of_.try_emplace(
        subject_of(faults, prediction, finding.severity, catalog_), findings_.size());
    if (fresh) findings_.push_back(std::move(finding));
    add_once(findings_[known->second].gpus, sm_name(attempt.target));
  }
}

Result Explainer::add(const nvlink::Prediction& prediction) {
  const Attempt& attempt = prediction.worst();
  Result result{attempt.target, prediction.verdict, summary(attempt, job_)};
  if (!prediction.linkers_agree) {
    std::vector<std::string> parts;
    for (const Verdict verdict : {Verdict::fails, Verdict::links, Verdict::unknown}) {
      const std::string linkers = linkers_with(verdict, prediction.attempts);
      if (!linkers.empty())
        parts.push_back(fmt::format("{}{} with nvlink {}", verdict == Verdict::unknown ? "is " : "",
                                    name_of(verdict), linkers));
    }
    result.because = join(parts, ", and ");
  }
  for (std::size_t index = 0; index < attempt.choices.size(); ++index) {
    const Image* image = attempt.choices[index].image;
    result.images.emplace_back(job_.units[index].path(),
                               image != nullptr ? target_name(*image) : "");
  }
  add_findings(prediction, result);
  if (prediction.target_is_unlisted) {
    findings_.push_back(findings::make_finding(
        FindingCode::unknown_gpu, job_.inputs.front(),
        fmt::format("{} is in no table, so the general rules were used.", sm_name(attempt.target)),
        {}, catalog_));
  }
  if (prediction.target_may_not_exist) result.because = "no table says that nvlink has this target";
  return result;
}

std::vector<Finding> Explainer::findings(const std::vector<Version>& linkers) const {
  constexpr Version kOldestMeasured{12, 4};
  std::vector<Finding> findings = findings_;
  if (linkers.front() < kOldestMeasured || linkers.back() > catalog_.releases.back().cuda) {
    findings.push_back(findings::make_finding(
        FindingCode::not_judged, job_.inputs.front(),
        fmt::format("nvlink {} was not measured, so the rules of the nearest release were used.",
                    linkers.back().text()),
        {}, catalog_));
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

}  // namespace

Report explain(const Job& job, const nvlink::Options& options, bool guarded,
               const catalog::Catalog& catalog) {
  nvlink::Predictor predictor(job, options, catalog);
  Report report{.inputs = job.inputs,
                .archives_only = job.archives_only(),
                .containers = job.units.size(),
                .linkers = predictor.linkers(),
                .linker_inferred = !options.nvlink};
  Explainer explainer(job, predictor.exports(), catalog);
  for (const Target& target : predictor.targets())
    report.results.push_back(explainer.add(predictor.predict(target)));
  report.findings = explainer.findings(report.linkers);
  // A survey asks for no target, so none can fail it.
  const bool survey = report.archives_only && options.targets.empty();
  for (Finding& finding : report.findings) {
    if (survey || (guarded && report.archives_only))
      finding.severity = std::max(finding.severity, survey ? Severity::note : Severity::warning);
  }
  return report;
}

}  // namespace gpuship::link
