#include "output/findings_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "model/inventory.h"

namespace gpuship {
namespace {

constexpr std::size_t kMostFindings = 10;
constexpr std::size_t kMostNotes = 4;

void write_finding(const Finding& finding, const FindingsView& view, Page& page) {
  const bool note = finding.severity == Severity::note;
  const Style alarm = finding.severity == Severity::error ? Style::red : Style::yellow;
  const std::string place = where(finding, view);
  const Cell label{fmt::format("{}[{}] ", name_of(finding.severity), name_of(finding.code)),
                   note ? Style::faint : alarm};
  if (note) {
    page.paragraph(label, place.empty() ? finding.message : place + ": " + finding.message, 2);
  } else {
    page.paragraph(label, place, 4);
    page.paragraph({"  "}, finding.message, 2);
    if (!finding.users_see.empty())
      page.paragraph({"  users see: ", Style::faint}, finding.users_see, 4);
    page.paragraph({"  fix: ", Style::faint}, finding.fix, 4);
  }
  if (!view.all) return;
  for (const std::string& path : finding.paths)
    page.line(fmt::format("  file: {}", NestedPath(path).inside(view.artifact)));
  std::vector<std::string> rules;
  rules.reserve(finding.rules.size());
  for (const auto& [name, modules] : finding.rules)
    rules.push_back(finding.rules.size() == 1 ? std::string(name)
                                              : fmt::format("{} ({})", name, with_commas(modules)));
  if (!rules.empty()) page.paragraph({"  rule: ", Style::faint}, join(rules, ", "), 4);
  if (finding.families.size() <= 3) return;
  for (const KernelFamily& family : finding.families) {
    page.line(fmt::format("  {:>7}  {}", with_commas(family.kernels), family.name));
  }
}

}  // namespace

std::string where(const Finding& finding, const FindingsView& view) {
  std::string gpus = join(finding.gpus, ", ");
  if (!finding.place.empty()) return gpus.empty() ? finding.place : gpus + " in " + finding.place;
  if ((finding.path == view.artifact || finding.path == view.only_file) &&
      finding.code != FindingCode::unreadable)
    return gpus;
  return fmt::format("{}{}{}", gpus, gpus.empty() ? "" : " in ",
                     NestedPath(finding.path).inside(view.artifact));
}

void write_findings(const std::vector<Finding>& findings, const std::vector<Finding>& accepted,
                    const FindingsView& view, Page& page) {
  std::size_t alarms = 0;
  std::size_t notes = 0;
  std::size_t cut = 0;
  bool cut_only_notes = true;
  for (const Finding& finding : findings) {
    const bool note = finding.severity == Severity::note;
    const bool wanted =
        note ? !view.without_notes && finding.code != FindingCode::specialised && notes < kMostNotes
             : alarms < kMostFindings;
    if (!wanted && !view.all) {
      ++cut;
      cut_only_notes = cut_only_notes && note;
      continue;
    }
    if (!note || notes == 0) page.blank_line();
    ++(note ? notes : alarms);
    write_finding(finding, view, page);
  }
  if (cut > 0 || (view.all && !accepted.empty())) page.blank_line();
  if (cut > 0)
    page.line(fmt::format("--all shows {}.",
                          counted(cut, cut_only_notes ? "more note" : "more finding")));
  if (!view.all) return;
  for (const Finding& finding : accepted) {
    page.paragraph({fmt::format("accepted[{}] ", name_of(finding.code)), Style::faint},
                   fmt::format("{} (line {}: {}) {}", where(finding, view), finding.policy_line,
                               finding.accepted_because, finding.message),
                   2);
  }
}

}  // namespace gpuship
