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

std::string after_text(const FileChange& file) {
  if (!file.linked_to.empty()) return "a link";
  return file.removed ? "removed" : human_bytes(file.after);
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
                    {after_text(*file)},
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
    total.host_symbol_bytes += file.host_symbol_bytes;
  }
  std::string text =
      fmt::format("{} removed; {} of GPU code is left.", counted(total.images_removed, "image"),
                  human_bytes(report.gpu_code_after));
  if (report.gpu_code_after == 0) text.clear();
  if (total.host_picked_bytes > 0) {
    text += fmt::format(
        " Of that, {} is for other GPUs but is picked by host code, and was left alone.",
        human_bytes(total.host_picked_bytes));
  }
  if (total.host_symbol_bytes > 0)
    text += fmt::format(" Host symbols and debug data removed: {}.",
                        human_bytes(total.host_symbol_bytes));
  if (total.thinned_in_place > 0)
    text += fmt::format(" Thinned in place, since code may know the address: {}.",
                        counted(total.thinned_in_place, "container"));
  if (total.uncut_bytes > report.after / 100)
    text +=
        fmt::format(" {} could not be cut out, and is now zeros.", human_bytes(total.uncut_bytes));
  if (text.empty()) return;
  page.blank_line();
  page.paragraph({}, trim(text), 0);
}

struct Claim {
  std::string_view name;
  std::string_view words;
  bool is_verified = true;
};

// Only those that this run gives cause for.
std::vector<Claim> claims_of(const Report& report) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(report.files, holds); };
  std::vector<Claim> claims;
  const bool compared = any(&FileChange::images_compared);
  if (compared) claims.push_back({"images", "each of these GPUs gets the same code"});
  if (compared || any(&FileChange::host_symbol_bytes))
    claims.push_back({"addresses", "host code and data keep their addresses"});
  if (any([](const FileChange& file) { return !file.linked_to.empty(); }))
    claims.push_back({"identical", "linked files were identical"});
  if (report.has_dropped) {
    claims.push_back({"unlinked", "nothing links a dropped file"});
    claims.push_back({"unopened", "that nothing opens a dropped file", false});
  }
  if (any(&FileChange::host_picked_removed))
    claims.push_back({"host-picked", "that host code never picks removed code", false});
  return claims;
}

void write_claims(const Report& report, Page& page) {
  for (const bool verified : {true, false}) {
    std::vector<std::string> words;
    for (const Claim& claim : claims_of(report)) {
      if (claim.is_verified == verified) words.emplace_back(claim.words);
    }
    if (words.empty()) continue;
    page.paragraph({verified ? "Verified: " : "Not verified: "},
                   join(words, "; ") + (verified ? ". Nothing was run." : ". Test the result."), 2);
  }
}

// A verdict that is not the best must not look like the work of this run.
Cell runs_cell(const GpuResult& result) {
  Cell cell = verdict_cell(result.after.verdict);
  if (result.before.verdict != result.after.verdict) {
    cell.text = fmt::format("{} -> {}", name_of(result.before.verdict), cell.text);
  } else if (result.after.verdict != compat::Verdict::native) {
    cell.text += ", as before";
  }
  return cell;
}

void write_text(const Answer& answer, Page& page) {
  const auto& [report, all] = answer;
  page.line(report.input, Style::bold);
  page.line("  " + shrinkage(report.before, report.after));
  if (report.installed_before != report.before)
    page.line("  installed: " + shrinkage(report.installed_before, report.installed_after));
  write_files(report, all, page);
  std::vector<Cells> rows;
  for (const GpuResult& result : report.gpus) {
    const auto& [gpu, before, after] = result;
    const std::string was = findings::software_text(before.minimum);
    const std::string is = findings::software_text(after.minimum);
    rows.push_back(
        {{gpu_label(gpu)}, runs_cell(result), {was == is ? is : fmt::format("{} -> {}", was, is)}});
  }
  if (!rows.empty()) {
    page.blank_line();
    page.table({{"GPU"}, {"RUNS"}, {"FROM DRIVER"}}, rows);
  }
  write_rest(report, page);
  write_claims(report, page);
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
                     {"host_symbol_bytes", file.host_symbol_bytes},
                     {"removed", file.removed},
                     {"linked_to", filled_or_null(file.linked_to)},
                     {"left_because", filled_or_null(file.left_because)}});
  }
  Json gpus = Json::array();
  for (const auto& [gpu, before, after] : report.gpus)
    gpus.push_back(
        {{"gpu", gpu.name}, {"before", judgement_json(before)}, {"after", judgement_json(after)}});
  Json verified = Json::array();
  Json unverified = Json::array();
  for (const Claim& claim : claims_of(report))
    (claim.is_verified ? verified : unverified).push_back(claim.name);
  return document({{"input", report.input},
                   {"output", filled_or_null(report.output)},
                   {"replaced", report.replaced},
                   {"bytes_before", report.before},
                   {"bytes_after", report.after},
                   {"installed_bytes_before", report.installed_before},
                   {"installed_bytes_after", report.installed_after},
                   {"files", files},
                   {"gpus", gpus},
                   {"verified", verified},
                   {"not_verified", unverified},
                   {"findings", findings_json(report.findings)}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::slim
