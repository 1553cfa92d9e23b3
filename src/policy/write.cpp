#include "policy/write.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/buffer.h"
#include "base/error.h"
#include "base/needed_file.h"
#include "base/outputs.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "base/unicode.h"
#include "model/stable_path.h"
#include "source/source.h"

namespace gpuship::policy {
namespace {

using toml_row::toml_string;

struct Subject {
  std::string platform;
  std::string file;
  FindingCode code;
  std::vector<std::string> targets;
  std::string limit;  // its line

  auto operator<=>(const Subject&) const = default;
};

struct Extent {
  std::set<std::string> families;
  std::size_t modules = 0;
  bool whole_file = false;

  auto operator<=>(const Extent&) const = default;
};

// For each GPU in the order asked for; an empty name stands for a finding without GPUs.
using ExtentByGpu = std::vector<std::pair<std::string, Extent>>;

// So that what is accepted today cannot grow unseen.
std::string limit_line(const Demand& demand) {
  if (demand.bytes) return fmt::format("max-size = {}\n", *demand.bytes);
  if (demand.installed_bytes)
    return fmt::format("max-installed-size = {}\n", *demand.installed_bytes);
  if (demand.driver) return fmt::format("max-driver = \"{}\"\n", demand.driver->branch());
  return demand.rocm ? fmt::format("max-rocm = \"{}\"\n", demand.rocm->text()) : "";
}

// With ? for each byte that would not read back from a policy as it is.
std::string pattern_for(std::string name) {
  std::ranges::replace(name, '\\', '?');
  if (!name.empty() && name.front() == ' ') name.front() = '?';
  if (!name.empty() && name.back() == ' ') name.back() = '?';
  std::string pattern = printable(name);
  for (std::size_t at = pattern.find('\\'); at != std::string::npos; at = pattern.find('\\', at))
    pattern.replace(at, std::string_view("\\xff").size(), "?");
  return pattern;
}

void add_finding(const Finding& finding, ExtentByGpu& extents) {
  for (const std::string& gpu : finding.gpus.empty() ? std::vector{std::string()} : finding.gpus) {
    auto found = std::ranges::find(extents, gpu, &ExtentByGpu::value_type::first);
    if (found == extents.end()) found = extents.insert(found, {gpu, {}});
    Extent& extent = found->second;
    if (finding.modules == 0) extent = {.whole_file = true};
    if (extent.whole_file) continue;
    extent.modules += finding.modules;
    for (const KernelFamily& family : finding.families)
      extent.families.insert(pattern_for(family.name));
  }
}

std::string entry_text(const Subject& subject, const Extent& extent,
                       const std::vector<std::string>& gpus) {
  std::string text = fmt::format("code = {}\n", toml_string(name_of(subject.code)));
  if (!subject.file.empty())
    text += fmt::format("file = {}\n", toml_string(pattern_for(subject.file)));
  if (!subject.platform.empty()) text += list_line("platforms", {subject.platform});
  if (!subject.targets.empty()) text += list_line("targets", subject.targets);
  if (!gpus.front().empty()) text += list_line("gpus", gpus);
  if (!extent.families.empty())
    text += list_line("kernels", {extent.families.begin(), extent.families.end()});
  if (extent.modules > 0) text += fmt::format("modules = {}\n", extent.modules);
  return text + subject.limit;
}

}  // namespace

std::string list_line(std::string_view key, const std::vector<std::string>& items) {
  constexpr std::size_t kLongestLine = 100;
  std::vector<std::string> values;
  values.reserve(items.size());
  for (const std::string& item : items) values.push_back(toml_string(item));
  std::string line = fmt::format("{} = [{}]\n", key, join(values, ", "));
  if (line.size() <= kLongestLine) return line;
  return fmt::format("{} = [\n  {},\n]\n", key, join(values, ",\n  "));
}

std::vector<std::string> accept_entries(const std::vector<Findings>& inputs,
                                        const std::string& reason, bool in_tool_table) {
  std::vector<std::string> entries;
  std::set<std::string> seen;
  for (const Findings& input : inputs) {
    std::map<Subject, ExtentByGpu> subjects;
    for (const Finding& finding : input.findings) {
      if (finding.severity == Severity::note || finding.code == FindingCode::unused_accept ||
          leaves_job_undone(finding))
        continue;
      add_finding(finding, subjects[{input.platform, stable_path(input.artifact, finding.path),
                                     finding.code, finding.missing, limit_line(finding.demand)}]);
    }
    for (const auto& [subject, extents] : subjects) {
      std::map<Extent, std::vector<std::string>> gpus_by_extent;
      for (const auto& [gpu, extent] : extents) gpus_by_extent[extent].push_back(gpu);
      for (const auto& [extent, gpus] : gpus_by_extent) {
        const std::string entry =
            fmt::format("[[{}accept]]\n{}reason = {}\n", in_tool_table ? "tool.gpuship." : "",
                        entry_text(subject, extent, gpus), toml_string(reason));
        if (seen.insert(entry).second) entries.push_back(entry);
      }
    }
  }
  return entries;
}

void append_entries(const Policy& policy, const std::vector<std::string>& entries,
                    const catalog::Catalog& catalog) {
  const Buffer file =
      in_needed_file("policy", policy.path, [&] { return source::read_file(policy.path); });
  std::string text = decode_saved_text(file.bytes());
  std::string_view line_end = contains(text, "\r\n") ? "\r\n" : "\n";
  if (contains(text, "\r") && !contains(text, "\n")) line_end = "\r";
  std::string added = text.empty() || text.ends_with(line_end.back()) ? "" : "\n";
  for (const std::string& entry : entries) added += "\n" + entry;
  text += replace_all(added, "\n", line_end);
  try {
    parse_policy(policy.path, text, catalog);
  } catch (const CommandError& error) {
    throw CommandError(
        "nothing was added, since the result would not read: {}. Write the entries "
        "that are there as [[accept]] tables",
        error.what());
  }
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (file.bytes().starts_with(kMark)) text.insert(0, kMark);
  Destination(policy.path).write(Bytes(text));
}

}  // namespace gpuship::policy
