#include "commands/reporter.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "commands/console.h"

namespace gpuship {
namespace {

std::vector<std::string> each_of(const std::vector<Format>& formats,
                                 std::string_view Format::* member) {
  std::vector<std::string> words;
  for (const Format& format : formats) {
    if (!(format.*member).empty()) words.emplace_back(format.*member);
  }
  return words;
}

}  // namespace

void add_format_flag(FlagSet& set, std::optional<std::string>& format,
                     const std::vector<Format>& offered) {
  std::vector<std::string> names = each_of(offered, &Format::name);
  names.pop_back();
  set.add("--format", "NAME", &format,
          fmt::format("{} or {}", join(names, ", "), offered.back().name));
}

void add_output_flags(FlagSet& set, OutputFlags& flags, const std::vector<Format>& offered) {
  add_format_flag(set, flags.format, offered);
  set.add("--save", "FILE", &flags.saves, "Also write a report, in the format of its suffix");
}

Format chosen_format(const CommonFlags& common, const std::optional<std::string>& typed,
                     const std::vector<Format>& offered) {
  if (!typed) return common.json ? kJson : kText;
  const Format chosen = *std::ranges::find(
      offered, one_of("format", *typed, each_of(offered, &Format::name)), &Format::name);
  if (common.json && !chosen.is_json) throw CommandError("give either --json or --format");
  return chosen;
}

Outputs outputs_beside(const CommonFlags& common,
                       std::initializer_list<std::vector<std::string>> inputs) {
  std::vector<std::string> all = common.catalogs;
  for (const std::vector<std::string>& paths : inputs)
    all.insert(all.end(), paths.begin(), paths.end());
  return Outputs(std::move(all), scan::makes_use_of);
}

void save(const Destination& destination, std::string_view text) {
  destination.write(Bytes(text));
  if (destination.is_taken()) complain("replaced " + destination.named());
}

Reporter::Reporter(const CommonFlags& common, const OutputFlags& flags, const Outputs& outputs,
                   const std::vector<Format>& offered)
    : shown_(chosen_format(common, flags.format, offered)) {
  for (const std::string& path : flags.saves) {
    const auto found = std::ranges::find_if(offered, [&](const Format& format) {
      return !format.suffix.empty() && lower_case(path).ends_with(format.suffix);
    });
    if (found == offered.end())
      throw CommandError("--save {}: the name must end in one of {}", path,
                         join(each_of(offered, &Format::suffix), ", "));
    saves_.emplace_back(*found, outputs.file(path));
  }
}

void Reporter::write(const std::function<std::string(const Format&, bool colour)>& render) const {
  // The files come first, since a closed pipe ends the process.
  for (const auto& [format, destination] : saves_) save(destination, render(format, false));
  write_output(render(shown_, output_takes_colour()));
}

bool Reporter::is_seen() const {
  return shown_ == kText && is_terminal(stdout);
}

void Reporter::complain_of_undone(const std::vector<Finding>& findings) const {
  for (const Finding& finding : findings) {
    if (leaves_job_undone(finding) && !is_seen()) complain(finding.path + ": " + finding.message);
  }
}

bool Reporter::wants(const Format& format) const {
  return shown_ == format ||
         std::ranges::count(saves_, format, &std::pair<Format, Destination>::first) > 0;
}

}  // namespace gpuship
