#include "compat/alternatives.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/name_clues.h"
#include "model/library_names.h"

namespace gpuship::compat {
namespace {

// "cu12" is a major version, and in "cuda128" and "rocm64" the last digit is the minor one.
void read_toolkit(const std::string& digits, std::string_view minor, Vendor vendor,
                  Alternative& into) {
  const std::size_t major_digits = vendor == Vendor::amd || digits.front() > '1' ? 1 : 2;
  const auto number = [](std::string_view text) {
    return static_cast<unsigned>(parse_number(text).value_or(0));
  };
  if (minor.empty()) minor = std::string_view(digits).substr(std::min(major_digits, digits.size()));
  into.toolkit = {number(digits.substr(0, major_digits)), number(minor)};
  into.names_minor = !minor.empty();
}

Alternative by_name(const Library& library, const catalog::Catalog& catalog) {
  static const RE2 toolkit(
      R"((?i)([^a-z]|lib)(cuda|cu|rocm|hip)[-_]?v?(\d{1,4})(?:[._](\d\b|\d_))?)");
  Alternative alternative;
  std::string_view inner = library.path;
  if (library.package != nullptr && !library.package->installed)
    strip_prefix(inner, library.package->files.front());
  std::string path = "/" + std::string(inner);
  std::string digits;
  std::string minor;
  // The last one counts: the folders in front may have any name.
  for (re2::StringPiece rest(path);
       RE2::FindAndConsume(&rest, toolkit, nullptr, nullptr, &digits, &minor);)
    read_toolkit(digits, minor.substr(0, 1), library.vendor, alternative);
  RE2::GlobalReplace(&path, toolkit, R"(\1\2*)");
  alternative.set = without_architecture(path, catalog).substr(1);
  return alternative;
}

// Such as libavcodec.so.58 and libavcodec.so.61.
bool link_other_majors(const Library& one, const Library& other) {
  const std::vector<std::string>& theirs = other.binaries.front()->needed;
  return std::ranges::any_of(one.binaries.front()->needed, [&](const std::string& name) {
    return std::ranges::count(theirs, name) == 0 &&
           std::ranges::count(theirs, library_stem(name), library_stem) > 0;
  });
}

// A bare number in a name shows nothing, unless the files link different versions of one library.
void join_numbered_siblings(const std::vector<Library>& libraries, std::vector<Alternative>& sets) {
  std::map<std::string, std::vector<std::size_t>> by_pattern;
  for (std::size_t index = 0; index < libraries.size(); ++index) {
    const std::string& path = libraries[index].path;
    const std::string_view name = base_name(path);
    const std::size_t end = path.size() - name.size() + std::min(name.find('.'), name.size());
    const std::size_t start = path.find_last_not_of("0123456789", end - 1) + 1;
    if (sets[index].set.empty() && !libraries[index].alternatives && start < end)
      by_pattern[path.substr(0, start) + "*" + path.substr(end)].push_back(index);
  }
  for (const auto& [pattern, members] : by_pattern) {
    if (!link_other_majors(libraries[members.front()], libraries[members.back()])) continue;
    for (const std::size_t index : members) sets[index] = {pattern};
  }
}

}  // namespace

std::vector<Alternative> find_alternatives(const std::vector<Library>& libraries,
                                           const catalog::Catalog& catalog) {
  std::vector<Alternative> alternatives(libraries.size());
  std::map<std::tuple<Vendor, const Package*, std::string>, std::vector<Alternative*>> sets;
  for (std::size_t index = 0; index < libraries.size(); ++index) {
    const Library& library = libraries[index];
    if (library.alternatives || library.parts.empty()) continue;
    alternatives[index] = by_name(library, catalog);
    sets[{library.vendor, library.package, alternatives[index].set}].push_back(
        &alternatives[index]);
  }
  for (const auto& [key, members] : sets) {
    if (members.size() == 1) *members.front() = {};
  }
  join_numbered_siblings(libraries, alternatives);
  return alternatives;
}

}  // namespace gpuship::compat
