#pragma once

#include <string>
#include <vector>

#include "findings/report.h"
#include "output/json.h"
#include "output/page.h"

// The pieces of a report on where inputs run, for each command that shows one.
namespace gpuship {

std::string title_of(const findings::Report& report);
// "3 files with GPU code: x86-64, CUDA 13.0, 12 modules with kernels".
std::string facts_of(const compat::Verdicts& report);

std::string gpu_label(const Device& gpu);
Cell verdict_cell(compat::Verdict verdict);
Table verdict_table(const compat::Verdicts& report);
// The same, but with a column for each driver where several were named.
Table gpu_table(const findings::Report& report);
// "h100", or "h100/570" among several drivers.
std::string machine_name(const compat::Result& result, const findings::Report& report);

// Empty if everything was found.
std::string not_checked_line(const findings::Report& report, bool all);

std::vector<Finding> all_findings(const std::vector<findings::Report>& reports);
std::vector<Finding> all_accepted(const std::vector<findings::Report>& reports);

// "1 error, 0 warnings, 3 accepted by gpuship.toml".
std::string tally(const std::vector<Finding>& findings, std::size_t accepted,
                  const std::string& policy);
std::string closing_line(const std::vector<findings::Report>& reports, const std::string& policy);

Json check_members(const std::vector<findings::Report>& reports, const std::string& policy);
std::string check_json(const std::vector<findings::Report>& reports, const std::string& policy);

}  // namespace gpuship
