#pragma once

#include "compat/evaluate.h"
#include "findings/problems.h"

// A wheel or a library is read by its builder, and an environment by its installer.
namespace gpuship::findings {

// How much a problem's files matter, and to whom.
struct Stakes {
  compat::FileEvaluation::Weight weight = compat::FileEvaluation::Weight::counts;
  compat::FileRole role = compat::FileRole::required;  // by which they are excused
  std::string feature;                                 // that is lost, if the catalog names it
  bool built_by_reader = true;

  auto operator<=>(const Stakes&) const = default;
};

Stakes stakes_of(const compat::FileEvaluation& file, const compat::Input& input);

// Gives the finding the severity and the fix that suit its reader, and names its files.
void fit_to_reader(const SharedProblem& shared, const Stakes& stakes, bool intent_is_stated,
                   const catalog::Catalog& catalog, Finding& finding);

}  // namespace gpuship::findings
