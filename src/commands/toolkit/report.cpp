#include "commands/toolkit/report.h"

#include <fmt/format.h>

#include "base/nested_path.h"
#include "base/text.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship::toolkit {
namespace {

void write_text(const Answer& answer, Page& page) {
  const Recipe& recipe = answer.recipe;
  std::string outcome = "would take " + counted(recipe.archives.size(), "archive");
  if (answer.assembly)
    outcome = (answer.assembly->up_to_date ? "is up to date in " : "is in ") + answer.folder;
  page.line(fmt::format("CUDA {} for {} {}", recipe.cuda, recipe.request.platform, outcome),
            Style::bold);
  page.blank_line();
  std::vector<Cells> rows;
  for (std::size_t index = 0; index < recipe.archives.size(); ++index) {
    const Archive& archive = recipe.archives[index];
    rows.push_back(
        {{archive.component},
         {human_bytes(archive.bytes)},
         {std::string(base_name(archive.path)) + (answer.cached[index] ? " (cached)" : "")}});
  }
  rows.push_back({{"total", Style::bold}, {human_bytes(recipe.bytes()), Style::bold}, {""}});
  page.table({{"COMPONENT"}, {"SIZE", Align::right}, {"ARCHIVE"}}, rows);
  write_findings(answer.findings, {}, {}, page);
  if (!answer.assembly) return;
  page.blank_line();
  page.line("The same command with --format env prints the variables that use it.", Style::faint);
}

std::string json(const Answer& answer) {
  Json archives = Json::array();
  for (const auto& [product, component, version, path, sha256, bytes] : answer.recipe.archives) {
    archives.push_back({{"product", product},
                        {"component", component},
                        {"version", version},
                        {"path", path},
                        {"sha256", sha256},
                        {"bytes", bytes},
                        {"cached", static_cast<bool>(answer.cached[archives.size()])}});
  }
  Json variables = Json::object();
  for (const auto& [name, value] : answer.variables) variables[name] = value;
  const Assembly assembly = answer.assembly.value_or(Assembly());
  const char* const done = assembly.up_to_date ? "up-to-date" : "assembled";
  return document({{"cuda", answer.recipe.cuda},
                   {"platform", answer.recipe.request.platform},
                   {"output", filled_or_null(answer.folder)},
                   {"key", answer.recipe.key()},
                   {"outcome", answer.assembly ? done : "planned"},
                   {"total_bytes", answer.recipe.bytes()},
                   {"downloaded_bytes", assembly.downloaded_bytes},
                   {"archives", archives},
                   {"variables", variables},
                   {"findings", findings_json(answer.findings)}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{
      write_text,
      {{kJson, json},
       {kShellVariables, [](const Answer& answer) { return shell_variables(answer.variables); }},
       {kGithubVariables,
        [](const Answer& answer) { return github_variables(answer.variables); }}}};
  return table;
}

}  // namespace gpuship::toolkit
