#include "policy/write.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "base/unicode.h"
#include "model/stable_path.h"

namespace gpuship::policy {
namespace {

using toml_row::quoted;

struct Subject {
  std::string platform;
  std::string file;
  std::string code;
  std::vector<std::string> targets;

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

void add_finding(const Finding& finding, ExtentByGpu& extents) {
  for (const std::string& gpu : finding.gpus.empty() ? std::vector{std::string()} : finding.gpus) {
    auto found = std::ranges::find(extents, gpu, &ExtentByGpu::value_type::first);
    if (found == extents.end()) found = extents.insert(found, {gpu, {}});
    Extent& extent = found->second;
    if (finding.modules == 0) extent = {.whole_file = true};
    if (extent.whole_file) continue;
    extent.modules += finding.modules;
    for (const KernelFamily& family : finding.families) extent.families.insert(family.name);
  }
}

std::string entry_text(const Subject& subject, const Extent& extent,
                       const std::vector<std::string>& gpus) {
  std::string text = fmt::format("code = {}\n", quoted(subject.code));
  if (!subject.file.empty()) text += fmt::format("file = {}\n", quoted(subject.file));
  if (!subject.platform.empty()) text += list_line("platforms", {subject.platform});
  if (!subject.targets.empty()) text += list_line("targets", subject.targets);
  if (!gpus.front().empty()) text += list_line("gpus", gpus);
  if (!extent.families.empty())
    text += list_line("kernels", {extent.families.begin(), extent.families.end()});
  if (extent.modules > 0) text += fmt::format("modules = {}\n", extent.modules);
  return text;
}

}  // namespace

std::string list_line(std::string_view key, const std::vector<std::string>& items) {
  constexpr std::size_t kLongestLine = 100;
  std::vector<std::string> values;
  values.reserve(items.size());
  for (const std::string& item : items) values.push_back(quoted(item));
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
      if (finding.severity == Severity::note || finding.code == "unused-accept" ||
          leaves_job_undone(finding))
        continue;
      add_finding(finding, subjects[{input.platform, stable_path(input.artifact, finding.path),
                                     finding.code, finding.missing}]);
    }
    for (const auto& [subject, extents] : subjects) {
      std::map<Extent, std::vector<std::string>> gpus_by_extent;
      for (const auto& [gpu, extent] : extents) gpus_by_extent[extent].push_back(gpu);
      for (const auto& [extent, gpus] : gpus_by_extent) {
        const std::string entry =
            fmt::format("[[{}accept]]\n{}reason = {}\n", in_tool_table ? "tool.gpuship." : "",
                        entry_text(subject, extent, gpus), quoted(reason));
        if (seen.insert(entry).second) entries.push_back(entry);
      }
    }
  }
  return entries;
}

void append_entries(const Policy& policy, const std::vector<std::string>& entries,
                    const catalog::Catalog& catalog) {
  const Buffer file = map_file(policy.path);
  std::string text = decode_saved_text(file.bytes());
  const bool crlf = contains(text, "\r\n");
  std::string added = text.empty() || text.ends_with('\n') ? "" : "\n";
  for (const std::string& entry : entries) added += "\n" + entry;
  text += crlf ? replace_all(added, "\n", "\r\n") : added;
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
  write_file(real_path(policy.path), Bytes(text));
}

}  // namespace gpuship::policy
