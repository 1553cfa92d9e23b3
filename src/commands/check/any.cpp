#include "commands/check/any.h"

#include <algorithm>
#include <climits>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/python/wheel_name.h"

namespace gpuship::check {
namespace {

using findings::Report;

std::string set_of(const Report& report) {
  const auto wheel = python::read_file_name(base_name(report.artifact));
  return wheel ? fmt::format("{} {} {}", report.platform, join(wheel->pythons, "."),
                             join(wheel->abis, "."))
               : report.platform;
}

// The greater the better: by its worst verdict on any driver, and then by its findings.
std::tuple<unsigned, std::ptrdiff_t, std::ptrdiff_t> merit_of(const Report& report,
                                                              const std::string& gpu) {
  unsigned worst = UINT_MAX;
  for (const compat::Result& result : report.results) {
    if (result.gpu.name == gpu) worst = std::min(worst, gravity_of(result.judgement.verdict));
  }
  const auto count = [&](Severity severity) {
    return std::ranges::count_if(report.findings, [&](const Finding& finding) {
      return finding.severity == severity && std::ranges::count(finding.gpus, gpu) > 0;
    });
  };
  return {worst, -count(Severity::error), -count(Severity::warning)};
}

// These are wrong with a wheel whichever GPU it is meant for.
bool holds_for_each_input(const Finding& finding) {
  return finding.gpus.empty() || finding.code == FindingCode::variant_mismatch ||
         leaves_job_undone(finding);
}

}  // namespace

std::vector<std::string> members_of_set(const std::vector<std::string>& inputs) {
  std::vector<std::string> members;
  for (const std::string& input : inputs) {
    const std::size_t count = members.size();
    if (is_folder(input))
      std::ranges::copy_if(list_names(input, false), std::back_inserter(members),
                           [](const auto& path) { return is_package_name(path); });
    if (members.size() == count) members.push_back(input);
  }
  return members;
}

void keep_best_of_set(std::vector<Report>& reports) {
  if (std::ranges::any_of(reports, &Report::survey))
    throw CommandError("--any needs the GPUs that the set must serve, from --gpu or a policy");
  std::map<std::pair<std::string, std::string>, const Report*> best;
  for (const Report& report : reports) {
    for (const compat::Result& result : report.results) {
      const Report*& chosen =
          best.try_emplace({set_of(report), result.gpu.name}, &report).first->second;
      if (merit_of(report, result.gpu.name) > merit_of(*chosen, result.gpu.name)) chosen = &report;
    }
  }
  for (Report& report : reports) {
    const auto is_served_elsewhere = [&](const std::string& gpu) {
      const auto found = best.find({set_of(report), gpu});
      return found != best.end() && found->second != &report;
    };
    std::erase_if(report.results, [&](const compat::Result& result) {
      return is_served_elsewhere(result.gpu.name);
    });
    std::erase_if(report.findings, [&](const Finding& finding) {
      return !holds_for_each_input(finding) &&
             std::ranges::all_of(finding.gpus, is_served_elsewhere);
    });
    for (Finding& finding : report.findings) {
      if (!holds_for_each_input(finding)) std::erase_if(finding.gpus, is_served_elsewhere);
    }
  }
}

}  // namespace gpuship::check
