#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "findings/report.h"
#include "source/release.h"

// From the report on one release to whether it runs, and why not.
namespace gpuship {

struct Candidate {
  enum class Outcome : std::uint8_t { runs, fails, unknown, unreadable, for_other_framework };

  source::Release release;
  Outcome outcome = Outcome::fails;
  std::string reason;
  findings::Report report;  // empty if its requirements alone ruled it out
  std::vector<std::string> pins_not_judged;
  bool needs_no_deps = false;  // or the installer would replace the framework
};

// What is wrong with an environment's other packages is not the release's doing, so only `names`
// stay.
void narrow(findings::Report& report, const std::set<std::string>& names, const std::string& own,
            const catalog::Catalog& catalog);

// Null if no GPU was judged.
const compat::Result* worst_result(const findings::Report& report);

// Sets its outcome and its reason by its report.
void conclude(Candidate& candidate);

}  // namespace gpuship
