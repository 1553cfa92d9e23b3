#include "source/requirement_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/files.h"
#include "base/needed_file.h"
#include "base/process.h"
#include "base/text.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

constexpr std::uint64_t kLargestRequirements = 32 * kMiB;
constexpr unsigned kDeepestInclude = 8;
constexpr std::size_t kMostPins = 20'000;

// As pip does, so that a password need not stand in the file.
std::string with_variables(std::string_view text) {
  static const RE2 reference(R"(\$\{([A-Z0-9_]+)\})");
  std::string filled(text);
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, reference, &name);) {
    if (const auto value = environment_variable(name.c_str()))
      filled = replace_all(filled, fmt::format("${{{}}}", name), *value);
  }
  return filled;
}

std::string beside(const std::string& folder, const std::string& path) {
  return contains(path, "://") ? path : normal_path(path_in(folder, with_slashes(path)));
}

bool holds_on(const Package::Requirement& requirement, const python::Platform& platform) {
  python::MarkerValues values = platform.marker_values();
  values["extra"] = "";
  const std::optional<bool> holds = python::marker_holds(requirement.marker, values);
  if (!holds)
    throw InputError("whether the marker of {} holds cannot be told: {}", requirement.name,
                     requirement.marker);
  return *holds;
}

}  // namespace

RequirementFiles::RequirementFiles(const std::vector<std::string>& paths,
                                   std::vector<std::string> extras)
    : extras_(std::move(extras)) {
  for (const std::string& path : paths) read(path, false, 0);
  if (is_lock() && paths.size() > 1)
    throw CommandError("a lock file is a whole environment, so it takes no other -r beside it");
  if (!is_lock() && !extras_.empty()) throw CommandError("--extra is for a lock file");
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is counted
void RequirementFiles::read(const std::string& path, bool is_constraint, unsigned depth) {
  const std::string folder = is_pipe(path) ? "." : normal_path(path + "/..");
  const python::RequirementsFile file = in_needed_file("requirements", shown_address(path), [&] {
    if (depth > kDeepestInclude || pins_.size() + constraints_.size() > kMostPins)
      throw InputError("the files include each other too deeply");
    if (is_web_address(path))
      throw InputError("only a file on this machine can be read; save it first");
    std::string text = read_text(path, kLargestRequirements);
    if (depth > 0 || !python::is_lock_file(text))
      return python::read_requirements_file(with_variables(text));
    lock_ = std::move(text);
    lock_folder_ = folder;
    return python::RequirementsFile();
  });
  for (python::Pin pin : file.pins) {
    // pip takes a requirement's path from where it runs, and that of an option from the file.
    is_constraint ? constraints_.push_back(std::move(pin)) : pins_.push_back({std::move(pin), "."});
  }
  if (file.index_url) indexes_.main = {*file.index_url};
  indexes_.no_index = indexes_.no_index || file.no_index;
  std::ranges::copy(file.extra_index_urls, std::back_inserter(indexes_.extra));
  std::ranges::copy(file.trusted_hosts, std::back_inserter(indexes_.trusted_hosts));
  for (const std::string& each : file.find_links)
    indexes_.flat.push_back(exists(beside(folder, each)) ? beside(folder, each) : each);
  for (const std::string& each : file.includes)
    read(beside(folder, each), is_constraint, depth + 1);
  for (const std::string& each : file.constraints) read(beside(folder, each), true, depth + 1);
}

std::optional<std::vector<PlacedPin>> RequirementFiles::pins_for(
    const python::Platform& platform) const {
  std::vector<PlacedPin> pins;
  if (is_lock()) {
    python::Lock lock = python::read_lock_file(lock_, platform, extras_);
    if (platform.python && !python::admits_python(lock.requires_python, *platform.python))
      return std::nullopt;
    for (python::Pin& pin : lock.pins) pins.push_back({std::move(pin), lock_folder_});
    return pins;
  }
  std::ranges::copy_if(pins_, std::back_inserter(pins), [&](const PlacedPin& each) {
    return holds_on(each.pin.requirement, platform);
  });
  std::map<std::string, std::string> specifiers;
  for (const PlacedPin& each : pins)
    specifiers[each.pin.requirement.name] += "," + each.pin.requirement.specifier;
  for (const python::Pin& each : constraints_) {
    if (holds_on(each.requirement, platform))
      specifiers[each.requirement.name] += "," + each.requirement.specifier;
  }
  std::vector<std::string> loose;
  for (PlacedPin& each : pins) {
    Package::Requirement& requirement = each.pin.requirement;
    if (each.pin.from != python::Pin::From::index || python::pin_in(requirement.specifier))
      continue;
    const std::vector<std::string_view> clauses = split(specifiers[requirement.name], ",");
    requirement.specifier = join({clauses.begin(), clauses.end()}, ",");
    if (!python::pin_in(requirement.specifier)) add_once(loose, requirement.name);
  }
  if (!loose.empty())
    throw InputError(
        "{} {} no exact version, and gpuship resolves nothing; `uv pip compile` or `pip freeze` "
        "pins them all",
        in_words(loose, 4), loose.size() == 1 ? "has" : "have");
  return pins;
}

}  // namespace gpuship::source
