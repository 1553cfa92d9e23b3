#include "commands/plan/report.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/plan/header.h"
#include "compat/catalog/software.h"
#include "findings/reasons.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship::plan {
namespace {

bool is_amd(const Plan& plan) {
  return plan.options.toolkit.vendor == Vendor::amd;
}

std::vector<std::string> target_names(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.targets.size());
  for (const Target& target : plan.targets) names.push_back(name_of(target));
  return names;
}

Cell library_cell(const LibraryPlan& library, const Device& gpu) {
  for (const LibraryPlan::Gap& gap : library.gaps) {
    if (gap.gpu.name != gpu.name) continue;
    if (gap.unknown && gap.upgrade.empty()) return {"unknown", Style::yellow};
    return {gap.upgrade.empty() ? "no" : "needs " + gap.upgrade, Style::red};
  }
  return library.absent.empty() ? Cell{"yes", Style::green} : Cell{"no", Style::red};
}

void write_gpus(const Answer& answer, Page& page) {
  std::vector<Column> columns = {{"GPU"}, {"ARCH", Align::right}, {"TARGET"}};
  for (const LibraryPlan& library : answer.libraries) columns.push_back({library.label});
  columns.insert(columns.end(), {{is_amd(answer.plan) ? "FROM" : "FROM DRIVER"}, {"BECAUSE"}});
  std::vector<Cells> rows;
  for (const auto& [gpu, target, minimum] : answer.plan.gpus) {
    Cells& row = rows.emplace_back(Cells{{gpu.label}, {gpu.architecture()}, {name_of(target)}});
    for (const LibraryPlan& library : answer.libraries) row.push_back(library_cell(library, gpu));
    row.insert(row.end(), {{findings::software_text(minimum)},
                           {findings::describe(minimum.requirement.need)}});
  }
  page.table(columns, rows);
}

Json toolkit_json(const Plan& plan, Vendor vendor) {
  const Toolkit& toolkit = plan.options.toolkit;
  return toolkit.vendor == vendor ? Json(catalog::rocm_text(toolkit.version)) : Json();
}

Json library_json(const LibraryPlan& library, const Plan& plan) {
  Json targets = Json::object();
  for (std::size_t index = 0; index < plan.targets.size(); ++index)
    targets[name_of(plan.targets[index])] = name_of(library.uses[index]);
  Json gaps = Json::array();
  for (const LibraryPlan::Gap& gap : library.gaps) {
    gaps.push_back({{"gpu", gap.gpu.name},
                    {"target", name_of(gap.target)},
                    {"certain", !gap.unknown},
                    {"upgrade", filled_or_null(gap.upgrade)}});
  }
  return {{"name", library.name},
          {"from", filled_or_null(library.support.origin)},
          {"usable", library.is_usable()},
          {"absent", filled_or_null(library.absent)},
          {"targets", targets},
          {"gaps", gaps}};
}

Json cell_json(const MatrixCell& cell) {
  const catalog::Platform& platform = *cell.plan.options.platform;
  Json usable = Json::array();
  Json left_out = Json::object();
  for (const LibraryPlan& library : cell.libraries) {
    if (!library.is_usable()) continue;
    usable.push_back(library.name);
    for (std::size_t index = 0; index < cell.plan.targets.size(); ++index) {
      if (!library.is_on(index))
        left_out[library.name].push_back(name_of(cell.plan.targets[index]));
    }
  }
  Json gpus = Json::array();
  for (const Served& served : cell.plan.gpus) gpus.push_back(served.gpu.name);
  const std::string tag =
      platform.windows ? platform.wheel_tag : "manylinux_" + platform.cibw_archs;
  const std::string python = cell.python ? "cp" + replace_all(cell.python->text(), ".", "") : "*";
  return {{"platform", platform.name},
          {"cuda", toolkit_json(cell.plan, Vendor::nvidia)},
          {"rocm", toolkit_json(cell.plan, Vendor::amd)},
          {"python", text_or_null(cell.python)},
          {"runner", platform.runner},
          {"wheel_tag", platform.wheel_tag},
          {"cibw_archs", platform.cibw_archs},
          {"cibw_build", python + "-" + tag},
          {"arch_list", value_for("torch", cell.plan).value_or("")},
          {"cmake_architectures", value_for("cmake", cell.plan).value_or("")},
          {"flags", value_for(is_amd(cell.plan) ? "hipcc" : "nvcc", cell.plan).value_or("")},
          {"gpus", gpus},
          {"libraries", usable},
          {"left_out", left_out}};
}

void write_text(const Answer& answer, Page& page) {
  const Plan& plan = answer.plan;
  const catalog::Platform* platform = plan.options.platform;
  page.line(
      fmt::format("{}{}: {}{}", plan.options.toolkit.text(),
                  platform != nullptr ? " on " + platform->name : "", join(target_names(plan), " "),
                  plan.ptx ? " " + target_name(ImageKind::ptx, *plan.ptx) : ""),
      Style::bold);
  page.blank_line();
  write_gpus(answer, page);
  page.blank_line();
  if (plan.ptx) {
    page.paragraph({},
                   fmt::format("Later GPUs compile {}{}.", target_name(ImageKind::ptx, *plan.ptx),
                               plan.ptx_driver ? ", from driver " + plan.ptx_driver->text() : ""),
                   2);
  }
  for (const std::string& remark : answer.remarks) page.paragraph({}, remark, 2);
  if (plan.ptx || !answer.remarks.empty()) page.blank_line();
  const bool amd = is_amd(plan);
  page.line(fmt::format("{}=\"{}\"", amd ? "PYTORCH_ROCM_ARCH" : "TORCH_CUDA_ARCH_LIST",
                        value_for("torch", plan).value_or("")));
  page.line(fmt::format("CMAKE_{}_ARCHITECTURES=\"{}\"", amd ? "HIP" : "CUDA",
                        value_for("cmake", plan).value_or("")));
  page.line("--format prints the value for another build system, a header or a CI matrix.",
            Style::faint);
  write_findings(answer.findings, {}, {}, page);
}

std::string json(const Answer& answer) {
  const Plan& plan = answer.plan;
  Json gpus = Json::array();
  for (const auto& [gpu, target, minimum] : plan.gpus) {
    gpus.push_back({{"gpu", gpu.name},
                    {"target", name_of(target)},
                    {"min_driver", text_or_null(minimum.driver)},
                    {"min_jetpack", text_or_null(minimum.jetpack)},
                    {"min_rocm", text_or_null(minimum.rocm)},
                    {"because", findings::describe(minimum.requirement.need)}});
  }
  Json values = Json::object();
  for (const char* dialect : kDialects) {
    if (const auto value = value_for(dialect, plan)) values[dialect] = *value;
  }
  Json libraries = Json::array();
  for (const LibraryPlan& library : answer.libraries)
    libraries.push_back(library_json(library, plan));
  return document(
      {{"cuda", toolkit_json(plan, Vendor::nvidia)},
       {"rocm", toolkit_json(plan, Vendor::amd)},
       {"platform", plan.options.platform != nullptr ? Json(plan.options.platform->name) : Json()},
       {"targets", target_names(plan)},
       {"ptx", plan.ptx ? Json(target_name(ImageKind::ptx, *plan.ptx)) : Json()},
       {"compress_flag", filled_or_null(plan.compress_flag)},
       {"gpus", gpus},
       {"values", values},
       {"libraries", libraries},
       {"remarks", answer.remarks},
       {"findings", findings_json(answer.findings)}});
}

// On one line, as $GITHUB_OUTPUT wants it.
std::string matrix_json(const Answer& answer) {
  Json cells = Json::array();
  for (const MatrixCell& cell : answer.matrix.cells) cells.push_back(cell_json(cell));
  return dump({{"include", cells}}) + "\n";
}

std::string header(const Answer& answer) {
  return header_of(answer.plan, answer.libraries, answer.prefix, answer.catalog);
}

std::string for_shell(const Answer& answer) {
  return shell_variables(variables_of(answer.plan, answer.libraries));
}

std::string for_github(const Answer& answer) {
  return github_variables(variables_of(answer.plan, answer.libraries));
}

std::string arch_list(std::string_view dialect, const Plan& plan) {
  const std::optional<std::string> value = value_for(dialect, plan);
  if (!value) {
    throw CommandError("--format {} is not for {}", dialect,
                       dialect == "jax" ? "f targets" : plan.options.toolkit.text());
  }
  if (!plan.compress_flag.empty() && !contains(*value, plan.compress_flag))
    complain(fmt::format(
        "This value has no place for {}; give it to the compiler, as --format env does.",
        plan.compress_flag));
  return *value + "\n";
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table = [] {
    Formats<Answer> all{write_text,
                        {{kJson, json},
                         {kShellVariables, for_shell},
                         {kGithubVariables, for_github},
                         {{"header"}, header},
                         {kMatrix, matrix_json}}};
    for (const char* dialect : kDialects)
      all.rows.push_back(
          {{dialect}, [dialect](const Answer& answer) { return arch_list(dialect, answer.plan); }});
    return all;
  }();
  return table;
}

}  // namespace gpuship::plan
