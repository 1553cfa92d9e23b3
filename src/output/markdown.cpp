#include "output/markdown.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/outside_text.h"
#include "base/text.h"

namespace gpuship {
namespace {

std::string finding_item(const Finding& finding, const FindingsView& view) {
  const bool accepted = !finding.accepted_because.empty();
  std::string text = fmt::format(
      "- **{}** `{}` {}  \n  {}", accepted ? "accepted" : name_of(finding.severity),
      name_of(finding.code), markdown_text(where(finding, view)), markdown_text(finding.message));
  if (accepted)
    return text + fmt::format("  \n  *Reason:* {}\n", markdown_text(finding.accepted_because));
  if (finding.severity == Severity::note) return text + "\n";
  if (!finding.users_see.empty()) text += "  \n  *Users see:* " + markdown_text(finding.users_see);
  return text + fmt::format("  \n  *Fix:* {}\n", markdown_text(finding.fix));
}

std::string finding_list(const std::vector<Finding>& findings, const FindingsView& view) {
  const std::size_t shown =
      view.all ? findings.size() : std::min(findings.size(), kMostMarkdownRows);
  std::string text;
  for (std::size_t index = 0; index < shown; ++index) text += finding_item(findings[index], view);
  if (shown < findings.size()) text += fmt::format("- and {} more\n", findings.size() - shown);
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const std::string safe = as_shown(text);
  std::string escaped;
  for (std::size_t at = 0; at < safe.size(); ++at) {
    const char c = safe[at];
    const bool inside_word = at > 0 && at + 1 < safe.size() && is_alphanumeric(safe[at - 1]) &&
                             is_alphanumeric(safe[at + 1]);
    const bool starts_block = at == 0 && contains("-+=", {&c, 1});
    if (c == '<' || c == '>' || c == '&') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
      continue;
    }
    if (contains("\\`*[]|~#!$", {&c, 1}) || (c == '_' && !inside_word) || starts_block)
      escaped += '\\';
    escaped += c;
    // GitHub finds mentions, issue numbers and links in text that is already escaped.
    const std::string_view so_far = std::string_view(safe).substr(0, at + 1);
    if (c == '@' || c == '#' || so_far.ends_with(":/") || so_far.ends_with("www"))
      escaped += "&#8203;";
  }
  return escaped;
}

std::string markdown_table(const Table& table) {
  if (table.rows.empty()) return {};
  std::string headings = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    headings += fmt::format(" {} |", markdown_text(column.heading));
    rule += column.align == Align::right ? "--:|" : "---|";
  }
  std::string text = headings + "\n" + rule + "\n";
  for (const Cells& row : table.rows) {
    for (const Cell& cell : row) {
      const bool strong = cell.style == Style::red && !cell.text.empty();
      text += fmt::format("| {0}{1}{0} ", strong ? "**" : "", markdown_text(cell.text));
    }
    text += "|\n";
  }
  return text + "\n";
}

std::string findings_markdown(std::vector<Finding> findings, std::vector<Finding> folded,
                              const FindingsView& view) {
  const auto is_note = [](const Finding& finding) { return finding.severity == Severity::note; };
  std::ranges::copy_if(findings, std::back_inserter(folded), is_note);
  std::erase_if(findings, is_note);
  std::string text = finding_list(findings, view);
  if (folded.empty()) return text;
  return fmt::format(
      "{}<details><summary>Accepted findings and notes: {}</summary>\n\n{}</details>\n\n", text,
      folded.size(), finding_list(folded, view));
}

}  // namespace gpuship
