#include "formats/python/wheel_name.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace gpuship::python {
namespace {

// Nobody names a patch release, and so a late one is assumed.
constexpr std::string_view kPatch = ".99";
constexpr std::uint64_t kAnyVersion = 1000;

std::vector<std::string> tags_in(std::string_view field) {
  const std::string lower = lower_case(field);
  const std::vector<std::string_view> tags = split(lower, ".");
  return {tags.begin(), tags.end()};
}

std::optional<std::uint64_t> rank_of_platform(const std::string& tag, const Platform& platform) {
  if (tag == "any") return 0;
  const bool is_arm = platform.cpu == "aarch64";
  if (platform.windows)
    return tag == (is_arm ? "win_arm64" : "win_amd64") ? std::optional(1) : std::nullopt;
  static const std::map<std::string_view, unsigned> old_names = {
      {"linux", 0}, {"manylinux1", 5}, {"manylinux2010", 12}, {"manylinux2014", 17}};
  std::string_view system = tag;
  if (!strip_suffix(system, is_arm ? "_aarch64" : "_x86_64")) return std::nullopt;
  std::optional<std::uint64_t> minor;
  if (old_names.contains(system)) minor = old_names.at(system);
  if (strip_prefix(system, "manylinux_2_")) minor = parse_number(system);
  if (!minor || (platform.glibc && *minor > platform.glibc->minor)) return std::nullopt;
  return 1 + std::min(*minor, kAnyVersion);
}

// The kind of the tag, and then the Python that it names.
std::optional<Preference> rank_of_python(std::string_view python, const std::string& abi,
                                         const Platform& platform) {
  const bool is_cpython = strip_prefix(python, "cp3");
  if (!is_cpython && !strip_prefix(python, "py3")) return std::nullopt;
  const std::optional<std::uint64_t> minor = python.empty() ? 0 : parse_number(python);
  if (!minor) return std::nullopt;
  const bool is_same = !platform.python || platform.python->minor == *minor;
  const bool is_old_enough = !platform.python || platform.python->minor >= *minor;
  const std::string own = "cp3" + std::string(python) + (platform.free_threaded ? "t" : "");
  if (is_cpython && is_same && (abi == own || abi == own + "m")) return Preference{4, *minor};
  if (is_cpython && is_old_enough && abi == (platform.free_threaded ? "abi3t" : "abi3"))
    return Preference{3, *minor};
  if (abi != "none" || !(is_cpython ? is_same : is_old_enough)) return std::nullopt;
  return Preference{is_cpython ? 2U : 1U, *minor};
}

}  // namespace

MarkerValues Platform::marker_values() const {
  const bool is_arm = cpu == "aarch64";
  const char* on_windows = is_arm ? "ARM64" : "AMD64";
  MarkerValues values = {{"sys_platform", windows ? "win32" : "linux"},
                         {"platform_system", windows ? "Windows" : "Linux"},
                         {"os_name", windows ? "nt" : "posix"},
                         {"platform_machine", windows ? on_windows : replace_all(cpu, "-", "_")},
                         {"implementation_name", "cpython"},
                         {"platform_python_implementation", "CPython"}};
  if (!python) return values;
  values["python_version"] = python->text();
  values["python_full_version"] = values["implementation_version"] = python->text().append(kPatch);
  return values;
}

std::optional<FileName> read_file_name(std::string_view name) {
  static const RE2 wheel(
      R"(([\w.]+)-([\w.!+]+)(?:-(\d[\w.]*))?-([a-zA-Z][\w.]*)-([\w.]+)-([\w.]+)(?:-([\w.]+))?\.whl)");
  static const RE2 source(R"(([\w.-]+)-(v?\d[\w.!+]*?)\.(?:tar\.(?:gz|bz2|xz)|tgz|zip))");
  FileName file;
  std::string pythons;
  std::string abis;
  std::string platforms;
  file.is_wheel = RE2::FullMatch(name, wheel, &file.project, &file.version, &file.build, &pythons,
                                 &abis, &platforms, &file.label);
  if ((!file.is_wheel && !RE2::FullMatch(name, source, &file.project, &file.version)) ||
      !is_version(file.version))
    return std::nullopt;
  file.project = normal_package_name(file.project);
  file.pythons = tags_in(pythons);
  file.abis = tags_in(abis);
  file.platforms = tags_in(platforms);
  return file;
}

std::optional<Preference> preference_of(const FileName& wheel, const Platform& platform) {
  std::optional<std::uint64_t> system;
  for (const std::string& tag : wheel.platforms)
    system = std::max(system, rank_of_platform(tag, platform));
  std::optional<Preference> best;
  for (const std::string& python : wheel.pythons) {
    for (const std::string& abi : wheel.abis)
      best = std::max(best, rank_of_python(python, abi, platform));
  }
  // No released installer takes a variant.
  if (!system || !best || !wheel.label.empty()) return std::nullopt;
  const std::string_view build = wheel.build;
  return Preference{
      *system == 0 ? 0U : 1U, best->front(), best->back(), *system,
      parse_number(build.substr(0, build.find_first_not_of("0123456789"))).value_or(0)};
}

std::optional<Version> python_of(const FileName& wheel) {
  std::string_view tag = wheel.pythons.empty() ? std::string_view() : wheel.pythons.back();
  if (!strip_prefix(tag, "cp3") || std::ranges::count(wheel.abis, "abi3") > 0) return std::nullopt;
  return Version::parse("3." + std::string(tag));
}

bool admits_python(std::string_view specifier, const Version& python) {
  return satisfies(python.text().append(kPatch), specifier) != false ||
         satisfies(python.text(), specifier) != false;
}

}  // namespace gpuship::python
