#include "output/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/data_files.h"
#include "base/nested_path.h"
#include "base/outside_text.h"
#include "base/text.h"
#include "formats/object/demangle.h"
#include "model/stable_path.h"
#include "output/check_report.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship {
namespace {

// A CUTLASS kernel's name can run to 50 kB.
constexpr std::size_t kLongestName = 600;

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : as_shown(text))
    html +=
        contains("<>&\"'", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  return html;
}

Json tree_json(const sizes::Node& node) {
  Json children = Json::array();
  for (const sizes::Node& child : node.children) children.push_back(tree_json(child));
  return Json::array({as_shown(node.name), node.bytes, std::move(children)});
}

Json kernels_json(const sizes::Report& sizes, const KernelMarks& changes) {
  const auto name_of = [](std::string_view symbol) {
    return as_shown(object::demangle(symbol).substr(0, kLongestName));
  };
  Json kernels = Json::array();
  for (const sizes::Row& row : sizes.by(sizes::By::kernel)) {
    if (row.remainder) continue;
    const char* change = std::ranges::binary_search(changes.added, row.name) ? "added" : "";
    if (std::ranges::binary_search(changes.stubbed, row.name)) change = "now a stub";
    kernels.push_back(Json::array({name_of(row.name), row.bytes, join(row.targets, " "), change}));
  }
  for (const std::string_view symbol : changes.removed)
    kernels.push_back(Json::array({name_of(symbol), 0, "", "removed"}));
  return kernels;
}

}  // namespace

std::string html_element(std::string_view tag, std::string_view text) {
  return text.empty() ? "" : fmt::format("<{0}>{1}</{0}>\n", tag, escaped(text));
}

std::string table_html(const Table& table, std::string_view kind) {
  constexpr std::array kStyles = {"", "bold", "faint", "red", "yellow", "green", "cyan"};
  if (table.rows.empty()) return {};
  const auto side = [&](std::size_t column) {
    return table.columns[column].align == Align::right ? " right" : "";
  };
  std::string html = fmt::format("<div class=\"scroll\"><table class=\"{}\">\n<tr>", kind);
  for (std::size_t column = 0;
       column < table.columns.size() && !table.columns.front().heading.empty(); ++column)
    html += fmt::format("<th class=\"{}\">{}</th>", side(column),
                        escaped(table.columns[column].heading));
  for (const Cells& row : table.rows) {
    html += "</tr>\n<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      html += fmt::format("<td class=\"{}{}\">{}</td>",
                          kStyles.at(static_cast<std::size_t>(row[column].style)), side(column),
                          escaped(row[column].text));
    }
  }
  return html + "</tr>\n</table></div>\n";
}

std::string matrix_html(const compat::Verdicts& report, const compat::Verdicts* earlier) {
  Table table{{{"FILE"}}};
  std::map<std::string, Cells> rows;
  for (std::size_t column = 0; column < report.results.size(); ++column) {
    const compat::Result& result = report.results[column];
    table.columns.push_back({result.gpu.is_product() ? result.gpu.label : result.gpu.name});
    std::map<std::string, compat::Verdict> was;
    if (earlier != nullptr) {
      for (const compat::FileResult& file : earlier->results[column].files)
        was[report.files.size() == 1 ? "" : stable_path(earlier->artifact, file.path)] =
            file.judgement.verdict;
    }
    for (const compat::FileResult& file : result.files) {
      Cells& row = rows.try_emplace(file.path, report.results.size() + 1).first->second;
      row.front().text = NestedPath(file.path).inside(report.artifact);
      row[column + 1] = verdict_cell(file.judgement.verdict);
      const auto old =
          was.find(report.files.size() == 1 ? "" : stable_path(report.artifact, file.path));
      if (old != was.end() && old->second != file.judgement.verdict)
        row[column + 1].text =
            fmt::format("{} \u2192 {}", name_of(old->second), row[column + 1].text);
    }
  }
  for (auto& [path, row] : rows) table.rows.push_back(std::move(row));
  return table_html(table, "matrix");
}

std::string findings_html(const std::vector<Finding>& findings, const std::string& artifact) {
  std::string html;
  for (const Finding& finding : findings) {
    const bool accepted = !finding.accepted_because.empty();
    const std::string_view label = accepted ? "accepted" : name_of(finding.severity);
    html += fmt::format("<details class=\"{0}\"{1}><summary><b>{0}[{2}]</b> {3}</summary>\n", label,
                        !accepted && finding.severity == Severity::error ? " open" : "",
                        name_of(finding.code), escaped(where(finding, {true, artifact})));
    html += html_element("p", finding.message) +
            html_element("p", finding.users_see.empty() ? "" : "Users see: " + finding.users_see) +
            html_element("p", finding.accepted_because.empty()
                                  ? "Fix: " + finding.fix
                                  : "Accepted: " + finding.accepted_because) +
            "</details>\n";
  }
  return html;
}

std::string html_page(const std::string& title, const std::string& body, const sizes::Report& sizes,
                      const KernelMarks& changes) {
  std::string_view rest = data_file("data/report.html");
  // No name can then close the script element.
  const std::string data = replace_all(
      dump({{"tree", tree_json(sizes.tree)}, {"kernels", kernels_json(sizes, changes)}}), "<",
      "\\u003c");
  std::string html;
  for (const auto& [mark, content] :
       {std::pair<std::string_view, std::string>("%TITLE%", escaped(title)),
        {"%BODY%", body},
        {"%DATA%", data}}) {
    html.append(rest.substr(0, rest.find(mark))).append(content);
    rest.remove_prefix(rest.find(mark) + mark.size());
  }
  return html.append(rest);
}

}  // namespace gpuship
