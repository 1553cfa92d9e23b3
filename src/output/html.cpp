#include "output/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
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

// What is smaller than `least_bytes` becomes one tile.
Json tree_json(const sizes::Node& node, std::uint64_t least_bytes) {
  Json children = Json::array();
  sizes::Node rest;
  std::size_t folded = 0;
  for (const sizes::Node& child : node.children) {
    if (child.bytes >= least_bytes) {
      children.push_back(tree_json(child, least_bytes));
    } else {
      rest.bytes += child.bytes;
      ++folded;
    }
  }
  if (folded > 0 && !children.empty()) {
    rest.name = fmt::format("{} smaller", with_commas(folded));
    children.push_back(tree_json(rest, least_bytes));
  }
  return Json::array({as_shown(node.name), node.bytes, std::move(children)});
}

Json kernels_json(const sizes::Report& sizes, const KernelMarks& changes, std::size_t most) {
  const auto name_of = [](std::string_view symbol) {
    return as_shown(object::demangle(symbol).substr(0, kLongestName));
  };
  Json kernels = Json::array();
  for (const sizes::Row& row : sizes.by(sizes::By::kernel)) {
    if (row.remainder || kernels.size() == most) continue;
    const char* change = std::ranges::binary_search(changes.added, row.name) ? "added" : "";
    if (std::ranges::binary_search(changes.stubbed, row.name)) change = "now a stub";
    kernels.push_back(Json::array({name_of(row.name), row.bytes, join(row.targets, " "), change}));
  }
  for (const std::string_view symbol : changes.removed)
    kernels.push_back(Json::array({name_of(symbol), 0, "", "removed"}));
  return kernels;
}

std::string heading_of(const compat::Result& result, const compat::Verdicts& report) {
  const std::string name = result.gpu.is_product() ? result.gpu.label : result.gpu.name;
  const auto has_this_gpu = [&](const compat::Result& each) {
    return each.gpu.name == result.gpu.name;
  };
  return result.driver && std::ranges::count_if(report.results, has_this_gpu) > 1
             ? name + " " + result.driver->text()
             : name;
}

// GPUs that would not fit 1,280 pixels go into further tables.
std::string matrix_in_view(const Table& whole) {
  constexpr std::size_t kRoomyColumns = 12;
  constexpr std::size_t kMostColumns = 19;
  const std::size_t gpus = whole.columns.size() - 1;
  std::string html;
  for (std::size_t first = 1; first <= gpus; first += kMostColumns) {
    const auto part_of = [&](const auto& all) {
      std::vector part{all.front()};
      for (std::size_t at = first; at < std::min(first + kMostColumns, all.size()); ++at)
        part.push_back(all[at]);
      return part;
    };
    Table table{part_of(whole.columns)};
    std::ranges::transform(whole.rows, std::back_inserter(table.rows), part_of);
    html += table_html(table, gpus > kRoomyColumns ? "matrix tight" : "matrix");
  }
  return html;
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
    table.columns.push_back({heading_of(result, report)});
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
  return matrix_in_view(table);
}

std::string package_matrix_html(const compat::Verdicts& report) {
  Table table{{{"PACKAGE"}}};
  std::vector<std::pair<std::pair<bool, unsigned>, Cells>> rows;
  std::map<std::string, std::size_t> places;
  for (std::size_t column = 0; column < report.results.size(); ++column) {
    const compat::Result& result = report.results[column];
    table.columns.push_back({heading_of(result, report)});
    for (const compat::PackageResult& package : result.packages) {
      const std::string title = package.name + " " + package.version;
      const std::size_t place = places.try_emplace(title, rows.size()).first->second;
      if (place == rows.size())
        rows.push_back({{true, UINT_MAX}, Cells(report.results.size() + 1)});
      auto& [rank, cells] = rows[place];
      rank = std::min(rank, {!package.has_say, gravity_of(package.judgement.verdict)});
      cells.front().text = title;
      cells[column + 1] = verdict_cell(package.judgement.verdict);
      if (!package.has_say) cells[column + 1].style = Style::faint;
    }
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first; });
  for (auto& [rank, cells] : rows) table.rows.push_back(std::move(cells));
  return matrix_in_view(table);
}

std::string folded_html(std::string_view summary, const std::string& html) {
  return html.empty() ? ""
                      : fmt::format("<details><summary>{}</summary>\n{}</details>\n",
                                    escaped(summary), html);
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
                      const KernelMarks& changes, Detail detail) {
  // These keep an environment's page to a few megabytes.
  constexpr std::size_t kMostKernels = 3000;
  constexpr std::uint64_t kSmallestShare = 5000;
  const bool all = detail == Detail::all;
  std::string_view rest = data_file("data/report.html");
  // No name can then close the script element.
  const std::string data = replace_all(
      dump({{"tree", tree_json(sizes.tree, all ? 0 : sizes.tree.bytes / kSmallestShare)},
            {"kernels", kernels_json(sizes, changes, all ? SIZE_MAX : kMostKernels)},
            {"largest_only", !all}}),
      "<", "\\u003c");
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
