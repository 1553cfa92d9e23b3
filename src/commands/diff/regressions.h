#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include <variant>
#include "commands/diff/kernels.h"
#include "policy/accept.h"

namespace gpuship::diff {

// As opposed to code that host code picks, or that is compiled at run time.
bool has_judged_code(const compat::Verdicts& report);

enum class KernelLoss : std::uint8_t { absent, stubbed };

// Collects what got worse, GPU by GPU. The same loss on several GPUs becomes one finding.
class Regressions {
 public:
  Regressions(const compat::Verdicts& before, const compat::Verdicts& after,
              const policy::Settings& settings, const policy::Acceptor& acceptor,
              const catalog::Catalog& catalog)
      : before_(before),
        after_(after),
        settings_(settings),
        acceptor_(acceptor),
        catalog_(catalog) {}

  void add_verdicts(const compat::Result& before, const compat::Result& after);
  void add_minimum(const compat::Result& before, const compat::Result& after);
  void add_image_demand(const compat::Result& before, const compat::Result& after);
  // Nothing can be said of a GPU on which the new release has no verdict.
  void add_if_unknown(const compat::Result& before, const compat::Result& after, bool named);
  void add_kernels(const Device& gpu, const std::set<std::string_view>& kernels, KernelLoss loss);

  std::vector<Finding> findings;

 private:
  // What tells one loss from another. Each has what its message is made of.
  struct Worse {
    compat::Verdict before;
    compat::Verdict after;
    compat::Cause cause;
    bool all_gone = false;

    auto operator<=>(const Worse&) const = default;
  };
  using MoreMissing = std::pair<std::size_t, std::size_t>;
  using Rise = std::tuple<compat::Release, compat::Release, compat::Need>;
  using ImageRise = compat::Release;
  using AllGone = std::monostate;
  using NoVerdict = compat::Cause;
  using Kernels = std::pair<KernelLoss, std::set<std::string_view>>;
  using Loss = std::variant<Worse, MoreMissing, Rise, ImageRise, AllGone, NoVerdict, Kernels>;

  Finding worded(const std::string& path, std::string message) const;
  bool add_if_worse(const std::string& path, const compat::Judgement& was,
                    const compat::Judgement& is, const Device& gpu);
  void add_rise(const Loss& loss, const Device& gpu, const std::string& message,
                const Demand& demand);
  void add(const Loss& loss, Finding finding, const Device& gpu, policy::Match match);
  void add(const Loss& loss, const Finding& finding, const Device& gpu);

  const compat::Verdicts& before_;
  const compat::Verdicts& after_;
  const policy::Settings& settings_;
  const policy::Acceptor& acceptor_;
  const catalog::Catalog& catalog_;
  // In `findings`, by the path too.
  std::map<std::tuple<std::string, Loss, policy::Match, Severity>, std::size_t> places_;
};

}  // namespace gpuship::diff
