#include "findings/make.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "formats/object/demangle.h"

namespace gpuship::findings {
namespace {

using compat::Library;
using compat::Part;

constexpr std::size_t kFamiliesInMessage = 3;
constexpr std::size_t kTargetsInMessage = 16;

std::vector<std::string_view> kernels_in(const std::vector<const Part*>& parts) {
  std::vector<std::string_view> kernels;
  for (const Part* part : parts)
    std::ranges::copy(part->module->kernel_names, std::back_inserter(kernels));
  return kernels;
}

std::vector<std::string> sources_of(const std::vector<const Part*>& parts, const Library& library) {
  std::set<std::string> sources;
  for (const Part* part : parts) {
    if (part->binary->path != library.path) {
      sources.emplace(base_name(part->binary->path));
    } else if (!part->module->source.empty()) {
      sources.emplace(base_name(part->module->source));
    }
  }
  return {sources.begin(), sources.end()};
}

}  // namespace

Finding make_finding(FindingCode code, std::string path, std::string message, const Devices& gpus,
                     const catalog::Catalog& catalog) {
  const catalog::Explanation& row = catalog.explanation(code);
  Finding finding{.code = code,
                  .path = std::move(path),
                  .message = std::move(message),
                  .users_see = row.users_see,
                  .fix = row.fix};
  for (const Severity severity : {Severity::warning, Severity::note}) {
    if (row.severity == name_of(severity)) finding.severity = severity;
  }
  for (const Device* gpu : gpus) add_once(finding.gpus, gpu->name);
  return finding;
}

void name_parts(Finding& finding, const Library& library, const std::vector<const Part*>& parts,
                bool whole_file) {
  finding.families = families_of(kernels_in(parts));
  finding.sources = sources_of(parts, library);
  std::vector<const Module*> modules = parts.empty() ? library.host_picked : modules_of(parts);
  for (const Module*& module : modules) module = &as_built(*module);
  finding.targets = target_names(modules);
  if (!finding.targets.empty())
    finding.message += fmt::format(" Built for {}.", in_words(finding.targets, kTargetsInMessage));
  if (whole_file) return;
  finding.modules = parts.size();
  finding.message += name_families(finding.families, kFamiliesInMessage);
  if (!finding.sources.empty())
    finding.message += fmt::format(" From {}.", in_words(finding.sources, kFamiliesInMessage));
}

std::vector<KernelFamily> families_of(std::vector<std::string_view> kernels) {
  std::ranges::sort(kernels);
  kernels.erase(std::ranges::unique(kernels).begin(), kernels.end());
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const std::string_view kernel : kernels) names.push_back(object::family_name(kernel));
  // Sorted kernels mostly give sorted families.
  if (!std::ranges::is_sorted(names)) std::ranges::sort(names);
  std::vector<KernelFamily> families;
  for (std::string& name : names) {
    if (families.empty() || families.back().name != name) families.push_back({std::move(name), 0});
    ++families.back().kernels;
  }
  std::ranges::stable_sort(families, std::greater(), &KernelFamily::kernels);
  return families;
}

std::string name_families(const std::vector<KernelFamily>& families, std::size_t most) {
  std::vector<std::string> names;
  names.reserve(families.size());
  for (const auto& [name, kernels] : families)
    names.push_back(kernels > 1 ? fmt::format("{} ({})", name, with_commas(kernels)) : name);
  return names.empty() ? "" : fmt::format(" Kernels: {}.", in_words(names, most));
}

std::vector<Finding> describe_remarks(const Inventory& inventory, const catalog::Catalog& catalog) {
  std::vector<Finding> findings;
  std::map<std::string, std::vector<std::string>> files_by_framework;
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::kernel_data) continue;
    if (remark.kind == Remark::Kind::compiles_at_run_time) {
      files_by_framework[remark.text].emplace_back(base_name(remark.path));
      continue;
    }
    if (remark.kind == Remark::Kind::unloadable) {
      findings.push_back(make_finding(FindingCode::cannot_load, remark.path,
                                      fmt::format("ld.so refuses it: {}.", remark.text), {},
                                      catalog));
      // Without GPU code it may be a leftover or a test's data.
      if (std::ranges::count(inventory.binaries, remark.path, &Binary::path) == 0)
        findings.back().severity = Severity::warning;
      continue;
    }
    if (remark.kind == Remark::Kind::left_out) {
      findings.push_back(make_finding(
          FindingCode::not_judged, inventory.artifact,
          fmt::format("{} is left out, since {}.", remark.path, remark.text), {}, catalog));
      continue;
    }
    Finding& finding = findings.emplace_back(
        make_finding(FindingCode::unreadable, remark.path, remark.text, {}, catalog));
    if (!remark.fix.empty()) finding.fix = remark.fix;
    if (remark.kind != Remark::Kind::unreadable) finding.severity = Severity::warning;
  }
  for (const auto& [framework, files] : files_by_framework) {
    findings.push_back(make_finding(
        FindingCode::not_judged, inventory.artifact,
        fmt::format("{} compiles kernels at run time for {}.", framework, in_words(files, 2)), {},
        catalog));
  }
  return findings;
}

void add_unreadable(const Inventory& inventory, const catalog::Catalog& catalog,
                    std::vector<Finding>& findings) {
  std::ranges::copy_if(
      describe_remarks(inventory, catalog), std::back_inserter(findings),
      [](const Finding& finding) { return finding.code == FindingCode::unreadable; });
}

}  // namespace gpuship::findings
