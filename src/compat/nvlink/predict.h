#pragma once

#include <optional>
#include <vector>

#include "compat/catalog/arch_list.h"
#include "compat/nvlink/attempt.h"

namespace gpuship::nvlink {

struct Options {
  std::vector<Target> targets;  // none: those of the objects, or all for archives alone
  std::optional<Version> nvlink;
  bool debug = false;
};

// The link for one target, by each linker that may be used.
struct Prediction {
  explicit Prediction(std::vector<Attempt> all, const catalog::Catalog& catalog);

  // One that fails, if any does.
  const Attempt& worst() const;

  std::vector<Attempt> attempts;
  bool linkers_agree = true;
  bool target_is_unlisted = false;
  bool target_may_not_exist = false;  // it would link, but nothing shows that nvlink has it
  Verdict verdict = Verdict::unknown;
};

// Its arguments must outlive it.
class Predictor {
 public:
  Predictor(const Job& job, const Options& options, const catalog::Catalog& catalog);

  // Several if nothing says which one will be used.
  const std::vector<Version>& linkers() const { return linkers_; }
  const std::vector<Target>& targets() const { return targets_; }
  const Exports& exports() const { return exports_; }

  Prediction predict(const Target& target) {
    return Prediction(trial_.attempts_for(target), catalog_);
  }

 private:
  const catalog::Catalog& catalog_;
  std::vector<Version> linkers_;
  std::vector<Target> targets_;
  Exports exports_;
  Trial trial_;
};

// The targets for which the job's archives have what its objects need of them, or else all that
// they have for any target.
std::vector<Target> served_targets(const Job& job, const Options& options,
                                   const catalog::Catalog& catalog);

// How the job's objects were compiled, and the `named` ones for the targets that they lack.
std::vector<catalog::Compilation> build_of(const Job& job,
                                           const std::vector<catalog::Compilation>& named);

}  // namespace gpuship::nvlink
