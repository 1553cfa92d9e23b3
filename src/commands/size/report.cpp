#include "commands/size/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "commands/size/advice.h"
#include "compat/evaluate.h"
#include "findings/make.h"
#include "formats/object/demangle.h"
#include "output/html.h"
#include "output/json.h"
#include "output/markdown.h"

namespace gpuship::size {
namespace {

std::string shown_name(const sizes::Row& row, By by) {
  return by == By::kernel && !row.remainder ? object::demangle(row.name) : row.name;
}

// The rows past `most` become one, so that the table still adds up.
std::vector<sizes::Row> folded(const std::vector<sizes::Row>& rows, std::size_t most) {
  const auto own =
      static_cast<std::size_t>(std::ranges::count(rows, false, &sizes::Row::remainder));
  if (own - std::min(own, most) < 2) return rows;
  std::vector<sizes::Row> shown(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(most));
  sizes::Row rest{.name = with_commas(own - most) + " more", .remainder = true};
  for (std::size_t index = most; index < own; ++index) {
    rest.bytes += rows[index].bytes;
    rest.decoded_bytes += rows[index].decoded_bytes;
    rest.gpu_bytes += rows[index].gpu_bytes;
    rest.symbol_bytes += rows[index].symbol_bytes;
    rest.kernels += rows[index].kernels;
    rest.estimated = rest.estimated || rows[index].estimated;
    if (const auto& bytes = rows[index].download_bytes)
      rest.download_bytes = rest.download_bytes.value_or(0) + *bytes;
  }
  shown.push_back(rest);
  shown.insert(shown.end(), rows.begin() + static_cast<std::ptrdiff_t>(own), rows.end());
  return shown;
}

void write_table(const Table& table, Page& page) {
  if (table.rows.empty()) return;
  page.blank_line();
  page.table(table.columns, table.rows);
}

std::string size_summary(const Report& report) {
  std::string text =
      report.download_bytes ? human_bytes(*report.download_bytes) + " to download, " : "";
  text += fmt::format("{} installed, of which {} is GPU code that decodes to {}.",
                      human_bytes(report.total_bytes), human_bytes(report.gpu_bytes),
                      human_bytes(report.decoded_bytes));
  if (report.is_sampled) return text;
  if (report.debug.bytes > 0)
    text +=
        fmt::format(" Device debug data: {}.", amount(report.debug.bytes, report.debug.estimated));
  std::vector<std::string> repeats;
  if (report.images.copies > 0)
    repeats.push_back(fmt::format("{} ({})", counted(report.images.copies, "image"),
                                  human_bytes(report.images.bytes)));
  if (report.kernels.copies > 0)
    repeats.push_back(fmt::format("{} ({})", counted(report.kernels.copies, "kernel"),
                                  amount(report.kernels.bytes, true)));
  return repeats.empty() ? text : fmt::format("{} Duplicates: {}.", text, in_words(repeats));
}

Table size_table(const Report& report, By by, std::size_t most_rows) {
  constexpr std::array kHeadings = {"PACKAGE", "FILE", "TARGET", "KIND", "KERNEL FAMILY", "KERNEL"};
  constexpr std::size_t kLongestName = 68;
  const std::vector<sizes::Row> rows = folded(report.by(by), most_rows);
  const bool downloads = std::ranges::any_of(
      rows, [](const sizes::Row& row) { return row.download_bytes.has_value(); });
  Table table{{{"INSTALLED", Align::right}, {"SHARE", Align::right}, {"DECODED", Align::right}}};
  if (by == By::package) {
    table.columns.back().heading = "GPU CODE";
    table.columns.push_back({"HOST SYMBOLS", Align::right});
  }
  if (downloads) table.columns.push_back({"DOWNLOAD", Align::right});
  table.columns.push_back({kHeadings.at(static_cast<std::size_t>(by))});
  for (const sizes::Row& row : rows) {
    std::string name = shown_name(row, by);
    if (name.starts_with("void ")) name.erase(0, 5);
    if (by >= By::family && most_rows != SIZE_MAX && name.size() > kLongestName)
      name.replace(kLongestName - 3, std::string::npos, "...");
    if (row.kernels > 1) name += fmt::format(" ({})", with_commas(row.kernels));
    const double share = 100 * static_cast<double>(row.bytes) /
                         static_cast<double>(std::max<std::uint64_t>(report.total_bytes, 1));
    Cells& cells = table.rows.emplace_back(Cells{
        {amount(row.bytes, row.estimated)},
        {fmt::format("{:.1f}%", share)},
        {row.decoded_bytes == 0 ? ""
                                : amount(row.decoded_bytes, row.estimated && by >= By::family)}});
    if (by == By::package) {
      cells.back().text = row.gpu_bytes == 0 ? "" : human_bytes(row.gpu_bytes);
      cells.push_back({row.symbol_bytes == 0 ? "" : human_bytes(row.symbol_bytes)});
    }
    if (downloads) cells.push_back({row.download_bytes ? human_bytes(*row.download_bytes) : ""});
    cells.push_back({std::move(name), row.remainder ? Style::faint : Style::plain});
  }
  return table;
}

void write_text(const Answer& answer, Page& page) {
  const Report& report = answer.report;
  for (const std::string& input : report.inputs) page.line(input, Style::bold);
  page.paragraph({"  "}, size_summary(report), 2);
  if (report.fit) {
    write_fit(*report.fit, !answer.gpus.empty(), page);
    return;
  }
  if (answer.by) {
    write_table(size_table(report, *answer.by, answer.all ? SIZE_MAX : 25), page);
  } else {
    if (report.by(By::file).size() > 1)
      write_table(size_table(report, By::file, answer.all ? SIZE_MAX : 6), page);
    write_table(size_table(report, By::target, answer.all ? SIZE_MAX : 10), page);
    if (report.gpu_bytes > 0)
      write_table(size_table(report, By::family, answer.all ? SIZE_MAX : 6), page);
  }
  write_table(spares_table(report, answer.all), page);
  write_table(options_table(report, answer.all), page);
  write_commands(report, answer.all, page);
  page.blank_line();
  page.line(fmt::format("~ marks an estimate. Savings overlap.{}",
                        answer.gpus.empty() && report.is_sampled
                            ? " Name your GPUs with --gpu for the largest one."
                            : ""));
}

std::string json(const Answer& answer) {
  const Report& report = answer.report;
  const By by = answer.by.value_or(By::target);
  Json rows = Json::array();
  for (const sizes::Row& row : report.by(by)) {
    Json entry = {{"name", shown_name(row, by)},
                  {"bytes", row.bytes},
                  {"decoded_bytes", row.decoded_bytes},
                  {"estimated", row.estimated},
                  {"remainder", row.remainder}};
    if (by == By::package)
      entry.update({{"gpu_bytes", row.gpu_bytes}, {"host_symbol_bytes", row.symbol_bytes}});
    if (by == By::file) entry["download_bytes"] = number_or_null(row.download_bytes);
    if (by >= By::family && !row.remainder) entry["code_bytes"] = row.code_bytes;
    if (by == By::family && !row.remainder) entry["kernels"] = row.kernels;
    if (by == By::kernel && !row.remainder)
      entry.update({{"symbol", row.name}, {"targets", row.targets}});
    rows.push_back(std::move(entry));
  }
  return document({{"inputs", report.inputs},
                   {"by", sizes::kByNames.at(static_cast<std::size_t>(by))},
                   {"total_bytes", report.total_bytes},
                   {"download_bytes", number_or_null(report.download_bytes)},
                   {"gpu_bytes", report.gpu_bytes},
                   {"decoded_bytes", report.decoded_bytes},
                   {"host_symbol_bytes", report.symbol_bytes},
                   {"debug_bytes", report.is_sampled ? Json() : Json(report.debug.bytes)},
                   {"duplicates", report.is_sampled ? Json()
                                                    : Json{{"images", report.images.copies},
                                                           {"image_bytes", report.images.bytes},
                                                           {"kernels", report.kernels.copies},
                                                           {"kernel_bytes", report.kernels.bytes}}},
                   {"rows", std::move(rows)},
                   {"spare_files", spares_json(report)},
                   {"options", options_json(report)},
                   {"fit", fit_json(report)},
                   {"findings", findings_json(answer.findings)}});
}

std::string markdown(const Answer& answer) {
  const Report& report = answer.report;
  return fmt::format("### gpuship size: {}\n\n{}\n\n{}{}{}{}", markdown_text(report.tree.name),
                     markdown_text(size_summary(report)),
                     markdown_table(size_table(report, answer.by.value_or(By::target),
                                               answer.all ? SIZE_MAX : kMostMarkdownRows)),
                     markdown_table(spares_table(report, answer.all)),
                     markdown_table(options_table(report, answer.all)),
                     markdown_table(commands_table(report, answer.all)));
}

std::string html(const Answer& answer) {
  const Report& report = answer.report;
  std::string body = html_element("h1", "gpuship size: " + report.tree.name) +
                     html_element("p", size_summary(report)) + html_element("h2", "Where it runs");
  for (const Inventory* inventory : answer.inventories) {
    std::vector<Finding> faults = findings::describe_remarks(*inventory, answer.catalog);
    std::erase_if(faults, [](const Finding& finding) { return !leaves_job_undone(finding); });
    body += html_element("h3", answer.inventories.size() > 1 ? inventory->artifact : "") +
            matrix_html(compat::verdicts(*inventory, answer.gpus, false, answer.catalog)) +
            findings_html(faults, inventory->artifact);
  }
  body += std::string(kExplorer) + html_element("h2", "By target") +
          table_html(size_table(report, By::target, SIZE_MAX)) + html_element("h2", "Options") +
          table_html(options_table(report, true)) + table_html(commands_table(report, true)) +
          table_html(spares_table(report, true));
  if (answer.by == By::package)
    body +=
        html_element("h2", "By package") + table_html(size_table(report, By::package, SIZE_MAX));
  return html_page("gpuship size: " + report.tree.name, body, report);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text,
                                     {{kJson, json}, {kMarkdown, markdown}, {kHtml, html}}};
  return table;
}

}  // namespace gpuship::size
