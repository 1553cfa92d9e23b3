#include "scan/loadable.h"

#include <algorithm>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::scan {
namespace {

using object::Program;

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kMostNames = 1000;

bool is_name_character(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-' || c == '+' || c == '.';
}

bool can_open_libraries(const Program& program) {
  return std::ranges::any_of(program.sections, [&](const Program::Section& section) {
    // Nothing looks dlopen up by its name, and .rodata can be huge.
    return section.names && section.name != ".rodata" &&
           contains(section.content.text(), program.windows ? "LoadLibrary" : "dlopen");
  });
}

// The name around the suffix at `at`, if a string or a path ends with it. A version that is added
// at run time, as in "libnvrtc.so.%d", is left off.
std::string_view name_around(std::string_view text, std::size_t at, std::size_t suffix_size) {
  std::size_t start = at;
  while (start > 0 && at - start < kLongestName && is_name_character(text[start - 1])) --start;
  const std::string_view rest = text.substr(at + suffix_size, kLongestName);
  const std::size_t version = std::min(rest.find_first_not_of(".0123456789"), rest.size());
  const bool ends = version == rest.size() || rest[version] == '\0' || rest[version] == '%';
  // After a space it is a word in a message.
  if (!ends || at - start < 3 || (start > 0 && text[start - 1] == ' ')) return {};
  std::string_view name = text.substr(start, at - start + suffix_size + version);
  strip_suffix(name, ".");
  return name;
}

std::set<std::string_view> library_names(const Program& program) {
  const std::string_view suffix = program.windows ? ".dll" : ".so";
  std::set<std::string_view> names;
  for (const Program::Section& section : program.sections) {
    if (!section.name.starts_with(".rodata") && section.name != ".rdata" &&
        section.name != ".lrodata" && !section.name.empty())
      continue;
    const std::string_view text = section.content.text();
    for (std::size_t at = text.find(suffix);
         at != std::string_view::npos && names.size() < kMostNames;
         at = text.find(suffix, at + 1)) {
      const std::string_view name = name_around(text, at, suffix.size());
      if (!name.empty() && (program.windows || name.starts_with("lib"))) names.insert(name);
    }
  }
  return names;
}

std::optional<Compiler> compiler_in(const Program& program, std::string_view path) {
  constexpr std::string_view kBanner = "Cuda compilation tools, release ";
  const std::string name = lower_case(base_name(path));
  const bool is_ptxas = program.kind == Program::Kind::executable && name.starts_with("ptxas");
  const bool is_nvrtc =
      (name.starts_with("libnvrtc") || name.starts_with("nvrtc64")) && !contains(name, "builtins");
  if (!is_ptxas && !is_nvrtc) return std::nullopt;
  for (const Program::Section& section : program.sections) {
    if (section.name != ".rodata" && section.name != ".rdata") continue;
    const std::string_view text = section.content.text();
    const std::size_t at = find_text(text, kBanner);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = text.substr(at + kBanner.size(), kLongestName);
    if (const auto release = Version::parse(rest.substr(0, rest.find(','))))
      return Compiler{is_ptxas ? Compiler::Kind::ptxas : Compiler::Kind::nvrtc, *release};
  }
  return std::nullopt;
}

}  // namespace

Loadable describe_loadable(const Program& program, const std::string& path, bool search_strings,
                           bool with_symbols) {
  Loadable loadable{.path = path,
                    .host = program.cpu,
                    .windows = program.windows,
                    .soname = program.soname,
                    .needed = program.needed,
                    .opened = program.delayed,
                    .passes_paths_on = program.runpath.empty(),
                    .compatibility_note = std::string(program.compatibility_note),
                    .compiler = compiler_in(program, path),
                    .is_program = program.kind == Program::Kind::executable,
                    .delayed = program.delayed,
                    .symbol_bytes = program.symbol_bytes};
  loadable.version_needs = program.version_needs();
  if (const VersionNeed* need = newest_glibc_need(loadable.version_needs))
    loadable.glibc = glibc_of(need->version);
  if (with_symbols) loadable.symbols = std::make_shared<const Symbols>(program.symbols());
  for (const std::string_view folder :
       split(program.runpath.empty() ? program.rpath : program.runpath, ":"))
    loadable.search_paths.emplace_back(folder);
  if (!search_strings || !can_open_libraries(program)) return loadable;
  for (const std::string_view name : library_names(program)) {
    if (name != program.soname && std::ranges::count(program.needed, name) == 0 &&
        std::ranges::count(program.delayed, name) == 0)
      loadable.opened.emplace_back(name);
  }
  return loadable;
}

std::vector<std::string> parts_of(const Program& program, std::string_view own_name) {
  const NumberedName own = numbered_name(own_name);
  if (own.major.empty() || !is_gpu_library(own_name) || !can_open_libraries(program)) return {};
  std::vector<std::string_view> names;
  for (const std::string_view name : library_names(program)) {
    const NumberedName other = numbered_name(name);
    if (other.major == own.major && other.stem.starts_with(own.stem + "_")) names.push_back(name);
  }
  std::ranges::sort(names, {}, [](std::string_view name) { return name.data(); });
  return {names.begin(), names.end()};
}

}  // namespace gpuship::scan
