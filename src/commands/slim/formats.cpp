#include "commands/slim/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship::slim {
namespace {

constexpr std::size_t kMostFiles = 15;

std::string shrinkage(std::uint64_t before, std::uint64_t after) {
  if (before == after) return human_bytes(before) + ", unchanged";
  const double share = 100 * (static_cast<double>(after) - static_cast<double>(before)) /
                       static_cast<double>(before);
  return fmt::format("{} -> {} ({:+.0f}%)", human_bytes(before), human_bytes(after), share);
}

void write_files(const Report& report, bool all, Page& page) {
  std::vector<const FileChange*> changed;
  for (const FileChange& file : report.files) {
    if (file.before != file.after && file.path != report.input) changed.push_back(&file);
  }
  if (changed.empty()) return;
  std::ranges::stable_sort(changed, std::greater(), [](const FileChange* file) {
    return static_cast<std::int64_t>(file->before - file->after);
  });
  std::vector<Cells> rows;
  for (const FileChange* file : changed) {
    if (rows.size() == kMostFiles && !all) break;
    rows.push_back({{human_bytes(file->before)},
                    {file->after == 0 ? "removed" : human_bytes(file->after)},
                    {std::string(NestedPath(file->path).inside(report.input))}});
  }
  page.blank_line();
  page.table({{"BEFORE", Align::right}, {"AFTER", Align::right}, {"FILE"}}, rows);
  if (rows.size() < changed.size())
    page.line(fmt::format("... and {}; --all shows them",
                          counted(changed.size() - rows.size(), "more file")));
}

void write_rest(const Report& report, Page& page) {
  FileChange total;
  for (const FileChange& file : report.files) {
    total.images_removed += file.images_removed;
    total.thinned_in_place += file.thinned_in_place;
    total.uncut_bytes += file.uncut_bytes;
    total.host_picked_bytes += file.host_picked_bytes;
  }
  std::string text =
      fmt::format("{} removed; {} of GPU code is left.", counted(total.images_removed, "image"),
                  human_bytes(report.gpu_code_after));
  if (total.host_picked_bytes > 0) {
    text += fmt::format(
        " Of that, {} is for other GPUs but is picked by host code, and was left alone.",
        human_bytes(total.host_picked_bytes));
  }
  if (total.thinned_in_place > 0)
    text += fmt::format(" Thinned in place, since code may know the address: {}.",
                        counted(total.thinned_in_place, "container"));
  if (total.uncut_bytes > report.after / 100)
    text +=
        fmt::format(" {} could not be cut out, and is now zeros.", human_bytes(total.uncut_bytes));
  page.blank_line();
  page.paragraph({}, text, 0);
}

void write_text(const Answer& answer, Page& page) {
  const auto& [report, all] = answer;
  page.line(report.input, Style::bold);
  page.line("  " + shrinkage(report.before, report.after));
  if (report.installed_before != report.before)
    page.line("  installed: " + shrinkage(report.installed_before, report.installed_after));
  write_files(report, all, page);
  std::vector<Cells> rows;
  for (const auto& [gpu, before, after] : report.gpus) {
    const std::string was = findings::software_text(before.minimum);
    const std::string is = findings::software_text(after.minimum);
    rows.push_back({{gpu_label(gpu)},
                    verdict_cell(after.verdict),
                    {was == is ? is : fmt::format("{} -> {}", was, is)}});
  }
  page.blank_line();
  page.table({{"GPU"}, {"RUNS"}, {"FROM DRIVER"}}, rows);
  write_rest(report, page);
  write_findings(report.findings, {}, {all, report.input}, page);
  page.blank_line();
  if (report.output.empty()) {
    page.line(report.dry_run ? "A dry run: nothing was written." : "Nothing was written.");
  } else {
    page.line((report.replaced ? "Replaced " : "Wrote ") + report.output);
  }
}

std::string json(const Answer& answer) {
  const Report& report = answer.report;
  Json files = Json::array();
  for (const FileChange& file : report.files) {
    files.push_back({{"path", file.path},
                     {"bytes_before", file.before},
                     {"bytes_after", file.after},
                     {"images_removed", file.images_removed},
                     {"thinned_in_place", file.thinned_in_place},
                     {"uncut_bytes", file.uncut_bytes},
                     {"host_picked_bytes", file.host_picked_bytes},
                     {"left_because", filled_or_null(file.left_because)}});
  }
  Json gpus = Json::array();
  for (const auto& [gpu, before, after] : report.gpus)
    gpus.push_back(
        {{"gpu", gpu.name}, {"before", judgement_json(before)}, {"after", judgement_json(after)}});
  return document({{"input", report.input},
                   {"output", filled_or_null(report.output)},
                   {"replaced", report.replaced},
                   {"bytes_before", report.before},
                   {"bytes_after", report.after},
                   {"installed_bytes_before", report.installed_before},
                   {"installed_bytes_after", report.installed_after},
                   {"files", files},
                   {"gpus", gpus},
                   {"findings", findings_json(report.findings)}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::slim
