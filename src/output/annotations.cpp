#include "output/annotations.h"

#include <fmt/format.h>

#include "base/outside_text.h"
#include "base/text.h"

namespace gpuship {
namespace {

std::string escaped_data(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n"))
    lines.push_back(replace_all(replace_all(as_shown(line), "%", "%25"), "##[", "#\\#["));
  return join(lines, "%0A");
}

std::string escaped_property(std::string_view text) {
  return replace_all(replace_all(escaped_data(as_shown(text)), ":", "%3A"), ",", "%2C");
}

}  // namespace

std::string annotation(Severity severity, std::string_view title, std::string_view message,
                       std::string_view file, unsigned line) {
  std::string place;
  if (!file.empty()) place = fmt::format("file={},", escaped_property(file));
  if (line > 0) place += fmt::format("line={},", line);
  return fmt::format("::{} {}title={}::{}\n",
                     severity == Severity::note ? "notice" : name_of(severity), place,
                     escaped_property(title), escaped_data(message));
}

std::string standalone_message(const Finding& finding) {
  std::string text = as_shown(finding.path);
  if (!finding.gpus.empty()) text += " on " + as_shown(join(finding.gpus, ", "));
  text += ": " + as_shown(finding.message);
  if (!finding.users_see.empty()) text += "\nUsers see: " + as_shown(finding.users_see);
  return text + "\nFix: " + as_shown(finding.fix);
}

std::string annotations(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::note) continue;
    // Only the policy is a file of the repository.
    const bool in_policy = finding.code == FindingCode::unused_accept;
    text += annotation(finding.severity, fmt::format("gpuship {}", name_of(finding.code)),
                       standalone_message(finding), in_policy ? finding.path : "",
                       in_policy ? finding.policy_line : 0);
  }
  return text;
}

}  // namespace gpuship
