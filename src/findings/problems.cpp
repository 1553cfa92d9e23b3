#include "findings/problems.h"

#include <fmt/format.h>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "findings/vendor.h"

namespace gpuship::findings {
namespace {

using compat::Gap;
using compat::Obstacle;

std::string capitalised(std::string text) {
  if (text.front() >= 'a') text.front() = static_cast<char>(text.front() - 'a' + 'A');
  return text;
}

std::string how_it_is_used(const compat::DependencyGap& gap) {
  std::vector<std::string> users;
  users.reserve(gap.users.size());
  for (const std::string& path : gap.users) users.emplace_back(base_name(path));
  const std::string first = users.front();
  users.erase(users.begin());
  return fmt::format("{} by {}{}", gap.linked ? "is linked" : "may be opened at run time", first,
                     users.empty() ? "" : " through " + in_words(users));
}

// Has one function for each kind of problem.
class ProblemWriter {
 public:
  ProblemWriter(const SharedProblem& shared, const catalog::Catalog& catalog)
      : shared_(shared),
        problem_(shared.problem),
        library_(*shared.libraries.front()),
        gpus_(shared.gpus),
        catalog_(catalog),
        words_(words_of(library_.vendor)) {
    for (const compat::Library* library : shared.libraries) total_ += library->parts.size();
  }

  Finding operator()(const compat::NoCode& none) const {
    if (library_.parts.empty()) {
      return as_warning(build(fmt::format("No image fits in the {} that host code picks from",
                                          counted(library_.host_picked.size(), "module")),
                              false));
    }
    Finding finding = build(cannot_load(), whole(), none.obstacle);
    if (!problem_.doubtful) return finding;
    finding.message += " Host code may still load other code that the file has for this GPU.";
    return as_warning(std::move(finding));
  }

  Finding operator()(const compat::ModuleGap& gap) const {
    const auto cannot = [&] {
      return build(share() + " cannot load" + on_some(), false, gap.obstacle);
    };
    const auto with_only = [&](std::string_view targets) {
      return doubtful(cannot(), fmt::format("With only {}, this may be on purpose.", targets));
    };
    switch (gap.gap) {
      case Gap::deliberate:
        return with_usual_fix(
            build(share() + " left out" + on_some() + " as meant for others", false));
      case Gap::family_hole: {
        Finding finding =
            build(share() + " cannot load, being built for an earlier GPU of the same family alone",
                  false);
        finding.fix = widen_to_family(modules_of(problem_.parts), gpus_);
        return finding;
      }
      case Gap::dispatched:
        return doubtful(cannot(), "This file picks code by GPU, so that is probably on purpose.");
      case Gap::architecture_specific:
        return with_only("a or f targets");
      case Gap::newer_targets:
        return with_only("newer targets");
      case Gap::against_intent: {
        Finding finding = cannot();
        finding.message += " This may be on purpose, but the GPU is one that the build is for.";
        finding.fix += " If the gap is meant, accept it with --accept REASON.";
        finding.by_stated_intent = true;
        return finding;
      }
      case Gap::unmatched:
        return doubtful(cannot(),
                        "It looks meant for other GPUs, but nothing takes its place here.");
      case Gap::none:
      case Gap::mistake:
        break;
    }
    return cannot();
  }

  Finding operator()(const compat::Jit& jit) const {
    std::string lead = fmt::format("The driver must {} {} on first use",
                                   jit.relink ? "relink" : "compile", share());
    if (problem_.ptx_bytes > 0)
      lead += fmt::format(", from up to {} of PTX", human_bytes(problem_.ptx_bytes));
    Finding finding = build(lead, whole());
    if (jit.relink) finding.fix += " The device link (nvcc -dlink) needs the same flags.";
    return finding;
  }

  Finding operator()(const compat::TooOld& old) const {
    Finding finding = start(whole());
    words_.describe_too_old(old, library_, cannot_load(), gpus_, catalog_, finding);
    finding.demand = words_.demand_of(old, library_, catalog_);
    name(finding, whole());
    return finding;
  }

  Finding operator()(const compat::Disputed& disputed) const {
    Finding finding = build(share() + " may not load", whole(), disputed.obstacle);
    finding.users_see += ", where it fails";
    return as_warning(std::move(finding));
  }

  Finding operator()(const compat::NotUnderstood& unknown) const {
    const std::string why =
        std::visit([](const auto& what) { return describe(what); }, unknown.what);
    return with_usual_fix(build(share() + " cannot be judged: " + why, whole()));
  }

  Finding operator()(const compat::DependencyGap& gap) const {
    Finding finding = with_usual_fix(start(whole()));
    finding.message =
        fmt::format("{} {}, and {}.", base_name(library_.path), how_it_is_used(gap),
                    library_.parts.empty() ? "none of its images fits" : cannot_load());
    name(finding, whole());
    return problem_.doubtful ? as_warning(std::move(finding)) : finding;
  }

 private:
  bool whole() const { return problem_.parts.size() == total_; }

  std::string all_parts() const {
    return counted(total_, library_.alternatives ? "file" : "module");
  }

  std::string share() const {
    const std::string all = all_parts();
    if (!whole()) return fmt::format("{} of {}", with_commas(problem_.parts.size()), all);
    return total_ == 1 ? "its one module" : "all " + all;
  }

  std::string cannot_load() const {
    if (!whole() || total_ == 1) return share() + " cannot load";
    return fmt::format("none of {} {} can load", shared_.libraries.size() > 1 ? "their" : "its",
                       all_parts());
  }

  std::string on_some() const {
    return shared_.differs_by_gpu ? " on one or more of these GPUs" : "";
  }

  void name(Finding& finding, bool whole_file) const {
    // Which kernels are compiled, or wait for a driver, is nothing that an installer can act on.
    const bool brief = is_installed(library_.package) &&
                       (problem_.is<compat::Jit>() || problem_.is<compat::TooOld>());
    const std::string lead = finding.message;
    name_parts(finding, library_, problem_.parts, whole_file || shared_.libraries.size() > 1);
    if (brief) finding.message = lead;
  }

  // Without its message.
  Finding start(bool whole_file) const {
    const FindingCode code = code_of(problem_);
    Finding finding = make_finding(code, library_.path, "", gpus_, catalog_);
    finding.users_see = catalog_.explanation(code).users_see_on(library_.vendor);
    const bool picked = problem_.parts.empty();
    finding.fix =
        words_.add_targets(library_, picked ? library_.host_picked : modules_of(problem_.parts),
                           gpus_, whole_file || picked ? "" : ", for the sources of these kernels");
    return finding;
  }

  Finding build(const std::string& lead, bool whole_file, const Obstacle& obstacle = {}) const {
    Finding finding = start(whole_file);
    finding.message = capitalised(lead) +
                      (obstacle.kind == Obstacle::Kind::none ? "" : ": " + describe(obstacle)) +
                      ".";
    name(finding, whole_file);
    return with_fix_for(obstacle, std::move(finding));
  }

  static Finding with_fix_for(const Obstacle& obstacle, Finding finding) {
    if (obstacle.kind == Obstacle::Kind::slimmed_away)
      finding.fix = "Slim the original again, with this GPU in the list.";
    return finding;
  }

  Finding with_usual_fix(Finding finding) const {
    finding.fix = catalog_.explanation(finding.code).fix;
    return finding;
  }

  static Finding doubtful(Finding finding, std::string_view doubt) {
    finding.message += fmt::format(" {}", doubt);
    finding.fix =
        "Check that host code never launches these kernels on this GPU. If it can: " + finding.fix;
    return as_warning(std::move(finding));
  }

  const SharedProblem& shared_;
  const compat::Problem& problem_;
  const compat::Library& library_;
  const Devices& gpus_;
  const catalog::Catalog& catalog_;
  const VendorWords& words_;
  std::size_t total_ = 0;
};

}  // namespace

FindingCode code_of(const compat::Problem& problem) {
  if (problem.is<compat::Jit>()) return FindingCode::jit_only;
  if (problem.is<compat::TooOld>()) return FindingCode::driver_too_old;
  if (problem.is<compat::NotUnderstood>()) return FindingCode::not_understood;
  if (problem.is<compat::DependencyGap>()) return FindingCode::dependency_gap;
  if (problem.is<compat::NoCode>() || (problem.is<compat::Disputed>() && problem.whole_file))
    return FindingCode::no_code;
  if (problem.gap() == Gap::deliberate) return FindingCode::specialised;
  return problem.gap() == Gap::family_hole ? FindingCode::family_hole : FindingCode::module_gap;
}

Demand demand_of(const compat::Problem& problem, const compat::Library& library,
                 const catalog::Catalog& catalog) {
  const auto* old = std::get_if<compat::TooOld>(&problem.what);
  return old == nullptr ? Demand() : words_of(library.vendor).demand_of(*old, library, catalog);
}

Finding describe_problem(const SharedProblem& shared, const catalog::Catalog& catalog) {
  return std::visit(ProblemWriter(shared, catalog), shared.problem.what);
}

}  // namespace gpuship::findings
