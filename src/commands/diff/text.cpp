#include "commands/diff/report.h"

#include <fmt/format.h>

#include <algorithm>

#include <map>
#include "base/text.h"
#include "findings/make.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"

namespace gpuship::diff {
namespace {

std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? before : fmt::format("{} -> {}", before, after);
}

std::string size_text(const SizeChange& change) {
  if (change.before == change.after) return human_bytes(change.after) + ", unchanged";
  return fmt::format("{} -> {} ({})", human_bytes(change.before), human_bytes(change.after),
                     human_change(change.before, change.after));
}

// The largest changes first.
std::string changed_sizes(std::vector<SizeChange> changes, std::size_t most) {
  const auto distance = [](const SizeChange& change) {
    return std::max(change.before, change.after) - std::min(change.before, change.after);
  };
  std::erase_if(changes, [&](const SizeChange& change) { return distance(change) == 0; });
  std::ranges::stable_sort(changes, std::greater(), distance);
  std::vector<std::string> texts;
  for (const auto& [name, before, after] : changes) {
    const char* state = before == 0 ? "new, " : "";
    texts.push_back(
        fmt::format("{} ({}{})", name, after == 0 ? "gone, " : state, human_change(before, after)));
  }
  return in_words(texts, most);
}

std::string families_text(const std::vector<std::string_view>& kernels, std::size_t most) {
  std::vector<std::string> names;
  for (const auto& [name, count] : findings::families_of({kernels.begin(), kernels.end()}))
    names.push_back(count > 1 ? fmt::format("{} ({})", name, with_commas(count)) : name);
  return in_words(names, most);
}

std::string kernels_text(const KernelChanges& kernels) {
  std::string text =
      fmt::format("{} -> {}: ", with_commas(kernels.before), with_commas(kernels.after));
  text += kernels.added.empty() && kernels.removed.empty()
              ? "none added or removed"
              : fmt::format("{} added, {} removed", with_commas(kernels.added.size()),
                            with_commas(kernels.removed.size()));
  if (kernels.renamed > 0)
    text += fmt::format("; {} renamed by a build hash or a version", with_commas(kernels.renamed));
  return text;
}

}  // namespace

Table gpu_change_table(const Report& report, bool all) {
  Table table{{{"CHANGE"}, {"RUNS"}, {"FROM DRIVER"}, {"GPUS"}}};
  using Side = std::pair<compat::Verdict, std::optional<compat::Release>>;
  const auto side = [](const compat::Judgement& judgement) {
    return Side(judgement.verdict,
                judgement.minimum ? std::optional(judgement.minimum->release) : std::nullopt);
  };
  std::map<std::tuple<Change, Side, Side>, std::size_t> rows;
  for (const GpuChange& each : report.gpus) {
    const auto& [gpu, before, after, regressed] = each;
    const Change change = change_of(each);
    if (before.verdict == after.verdict && change == Change::none && !all) continue;
    const auto [row, is_new] =
        rows.try_emplace({change, side(before), side(after)}, table.rows.size());
    if (!is_new) {
      table.rows[row->second].back().text += ", " + gpu.name;
      continue;
    }
    const bool bad = change == Change::lost || change == Change::worse;
    table.rows.push_back(
        {{std::string(name_of(change)), bad ? Style::red : Style::green},
         {from_to(std::string(name_of(before.verdict)), std::string(name_of(after.verdict)))},
         {from_to(findings::software_text(before.minimum), findings::software_text(after.minimum))},
         {gpu.name}});
  }
  return table;
}

Table summary_table(const Report& report, bool all) {
  const std::size_t most = all ? SIZE_MAX : 5;
  Table table{{{}, {}}};
  const auto add = [&](const char* what, std::string text) {
    if (!text.empty()) table.rows.push_back({{what, Style::faint}, {std::move(text)}});
  };
  if (!report.checked_before.whole || !report.checked_after.whole) {
    add("GPUs", "not compared in full, since part of an input is unreadable");
  } else if (!report.compared_code) {
    add("GPUs", "not compared, since neither release has code that can be judged");
  } else if (gpu_change_table(report, false).rows.empty()) {
    add("GPUs",
        fmt::format("no verdict or driver changed on {}{}", counted(report.gpus.size(), "GPU"),
                    report.findings.empty() ? "" : ", but see below"));
  }
  if (const auto& kernels = report.kernels) {
    add("kernels", kernels_text(*kernels));
    add("added", families_text(kernels->added, most));
    add("removed", families_text(kernels->removed, most));
    add("now stubs", families_text(kernels->stubbed, most));
  } else {
    add("kernels", "not compared; a saved listing needs `list --kernels --json` for that");
  }
  if (report.download) add("download", size_text(*report.download));
  add("installed", size_text(report.installed));
  add("GPU code", size_text(report.gpu_code));
  add("targets", changed_sizes(report.targets, most));
  if (report.files.size() > 1) add("files", changed_sizes(report.files, most));
  add("new links", in_words(report.links.added, most));
  add("old links", in_words(report.links.removed, most));
  return table;
}

void write_text(const Answer& answer, Page& page) {
  const Report& report = answer.report;
  page.line("old " + report.before, Style::bold);
  page.line("new " + report.after, Style::bold);
  for (const Table& table :
       {gpu_change_table(report, answer.all), summary_table(report, answer.all)}) {
    if (table.rows.empty()) continue;
    page.blank_line();
    page.table(table.columns, table.rows);
  }
  write_findings(report.findings, report.accepted, {answer.all, report.after}, page);
  page.blank_line();
  page.paragraph({}, tally(report.findings, report.accepted.size(), answer.policy) + ".", 2);
}

}  // namespace gpuship::diff
