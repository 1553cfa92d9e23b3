#pragma once

#include <string>
#include <vector>

#include "compat/input.h"
#include "model/remedy.h"

// What an installer can do about a fault, as changes to packages and as a sentence.
namespace gpuship::findings {

// Empty if the files do not show what would help.
std::vector<Remedy> remedies_for(const compat::LoadProblem& problem, const compat::Input& input,
                                 const catalog::Catalog& catalog);
std::vector<Remedy> remedies_for(const FileConflict& conflict, const compat::Input& input);
std::vector<Remedy> remedies_for(const compat::Want& unmet, const compat::Input& input,
                                 const catalog::Catalog& catalog);

// The package changes, and the framework stays.
Remedy fit_to(const Package& framework, const Package& package, const compat::Input& input,
              const catalog::Catalog& catalog);

Remedy remedy(Remedy::Kind kind, const Package& package, std::string detail = {});

std::string fix_in_words(const std::vector<Remedy>& remedies);

}  // namespace gpuship::findings
