#include "commands/size/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace gpuship::size {
namespace {

std::string saving_text(std::int64_t saves, bool estimated) {
  return (saves < 0 ? "adds " : "") +
         amount(static_cast<std::uint64_t>(std::abs(saves)), estimated);
}

std::vector<const Option*> shown_options(const Report& report, bool all) {
  std::vector<const Option*> shown;
  for (const Option& option : report.options) {
    if (all || option.saves < 0 ||
        static_cast<std::uint64_t>(option.saves) >= report.gpu_bytes / 100)
      shown.push_back(&option);
  }
  return shown;
}

// "tokenspeed/bin/ptxas", since each path in an environment starts alike.
std::string short_path(const std::string& path) {
  constexpr std::string_view kPackages = "-packages/";
  const std::size_t at = path.rfind(kPackages);
  return at == std::string::npos ? path : path.substr(at + kPackages.size());
}

}  // namespace

std::string amount(std::uint64_t bytes, bool estimated) {
  return (estimated ? "~" : "") + human_bytes(bytes);
}

Table spares_table(const Report& report, bool all) {
  constexpr std::size_t kMostSpares = 10;
  Table table{{{"SIZE", Align::right}, {"MAY BE SPARE"}}};
  std::uint64_t rest = 0;
  for (const auto& [kind, path, bytes, other] : report.spares) {
    constexpr std::array kWhy = {"nothing links or names it", "the same as ",
                                 "a second copy, beside "};
    const std::string why = kWhy.at(static_cast<std::size_t>(kind)) + short_path(other);
    if (all || table.rows.size() < kMostSpares) {
      table.rows.push_back(
          {{human_bytes(bytes)}, {fmt::format("{}: {}", all ? path : short_path(path), why)}});
    } else {
      rest += bytes;
    }
  }
  if (rest > 0)
    table.rows.push_back(
        {{human_bytes(rest)},
         {fmt::format("{} more", report.spares.size() - kMostSpares), Style::faint}});
  return table;
}

Table options_table(const Report& report, bool all) {
  const bool downloads = std::ranges::any_of(
      report.options, [](const Option& option) { return option.saves_download.has_value(); });
  Table table{{{"OPTION"}, {downloads ? "INSTALLED" : "SAVES", Align::right}}};
  if (downloads) table.columns.push_back({"DOWNLOAD", Align::right});
  table.columns.push_back({"COSTS"});
  if (downloads) table.columns.front().heading = "OPTION, AND WHAT IT SAVES";
  for (const Option* option : shown_options(report, all)) {
    Cells& cells = table.rows.emplace_back(
        Cells{{option->action, Style::cyan}, {saving_text(option->saves, option->estimated)}});
    if (downloads)
      cells.push_back(
          {option->saves_download ? saving_text(*option->saves_download, !option->was_tried) : ""});
    cells.push_back({option->cost});
  }
  return table;
}

Table commands_table(const Report& report, bool all) {
  Table table{{{"OPTION"}, {"COMMAND"}}};
  if (report.fit && !report.fit->command.empty())
    table.rows.push_back(
        {{fmt::format("down to {}", human_bytes(report.fit->best.bytes))}, {report.fit->command}});
  for (const Option* option : shown_options(report, all)) {
    if (!option->command.empty()) table.rows.push_back({{option->action}, {option->command}});
  }
  return table;
}

void write_commands(const Report& report, bool all, Page& page) {
  const Table table = commands_table(report, all);
  if (!table.rows.empty()) page.blank_line();
  constexpr std::size_t kMostCommands = 5;
  for (const Cells& row : table.rows | std::views::take(all ? table.rows.size() : kMostCommands)) {
    page.line("# " + row[0].text, Style::faint);
    page.line(row[1].text);
  }
  if (!all && table.rows.size() > kMostCommands)
    page.line(
        fmt::format("# --all shows {}", counted(table.rows.size() - kMostCommands, "more command")),
        Style::faint);
}

void write_fit(const Fit& fit, bool has_gpus, Page& page) {
  const std::string sizes =
      fmt::format("{} bytes, {} {} the limit of {}", with_commas(fit.best.bytes),
                  human_bytes(fit.fits() ? fit.limit - fit.best.bytes : fit.best.bytes - fit.limit),
                  fit.fits() ? "under" : "over", with_commas(fit.limit));
  page.blank_line();
  if (fit.command.empty()) {
    page.paragraph(
        {},
        fmt::format("It {}: {}.",
                    fit.fits() ? "fits as it is" : "does not fit, and nothing can be cut", sizes),
        0);
  } else {
    page.paragraph(
        {},
        fmt::format("{} {}:", fit.fits() ? "This brings it to" : "Nothing fits. The closest is",
                    sizes),
        0);
    page.line("  " + fit.command, Style::bold);
    if (!fit.costs.empty()) page.paragraph({"costs: "}, join(fit.costs, "; "), 2);
  }
  if (fit.fits()) return;
  page.paragraph(
      {"fix: "},
      has_gpus ? "Name fewer GPUs, or publish a wheel for each with `gpuship split`."
               : "Name the GPUs that it must keep with --gpu, so that code for others can go.",
      2);
}

Json spares_json(const Report& report) {
  constexpr std::array kKinds = {"unused", "duplicate", "second-cuda"};
  Json spares = Json::array();
  for (const auto& [kind, path, bytes, other] : report.spares)
    spares.push_back({{"path", path},
                      {"bytes", bytes},
                      {"kind", kKinds.at(static_cast<std::size_t>(kind))},
                      {"other", filled_or_null(other)}});
  return spares;
}

Json options_json(const Report& report) {
  Json options = Json::array();
  for (const Option& option : report.options) {
    options.push_back({{"action", option.action},
                       {"saves_bytes", option.saves},
                       {"saves_download_bytes", number_or_null(option.saves_download)},
                       {"estimated", option.estimated},
                       {"cost", option.cost},
                       {"command", filled_or_null(option.command)}});
  }
  return options;
}

Json fit_json(const Report& report) {
  if (!report.fit) return {};
  const Fit& fit = *report.fit;
  return {{"limit_bytes", fit.limit},
          {"bytes", fit.best.bytes},
          {"fits", fit.fits()},
          {"command", filled_or_null(fit.command)},
          {"costs", fit.costs}};
}

}  // namespace gpuship::size
