// The readers that the model of the loader rests on, and the model itself.
#include "commands/doctor/report.h"
#include "compat/catalog/gpu_names.h"
#include "compat/loader/follow.h"
#include "findings/check.h"
#include "formats/archive/package_metadata.h"
#include "formats/object/ld_cache.h"
#include "formats/python/requirement.h"
#include "scan/identify.h"
#include "scan/loadable.h"
#include "targets.h"

namespace gpuship::fuzz {
namespace {

void diagnose(std::vector<Inventory> inventories) {
  static const std::vector<Device> gpus = catalog::parse_gpus({"h100"}, tables());
  const loader::Search search{.inputs = &inventories, .system = {.glibc = Version{2, 28}}};
  const findings::Report report = findings::check(inventories.front(), {{gpus}}, tables(), {},
                                                  loader::follow(search, tables()).front());
  const Environment environment{.name = "env"};
  render_all(doctor::formats(), {report, environment, search.system,
                                 doctor::prescribe(report, inventories.front(), environment,
                                                   search.system, {}, tables())});
}

// It is an extension of one package, and all that the extension links is another copy of it.
void load(const object::Program& program) {
  const Loadable file = scan::describe_loadable(program, "env/user/ext.so", true, true);
  Inventory inventory{.artifact = "env", .loadables = {file}};
  inventory.loadables.front().use.kind = PythonUse::Kind::at_import;
  inventory.packages = {{.name = "user", .installed = true, .files = {file.path}},
                        {.name = "torch", .installed = true}};
  for (const std::string& name : file.needed) {
    constexpr std::size_t kMostCopies = 4;
    if (inventory.loadables.size() > kMostCopies) break;
    Loadable& copy = inventory.loadables.emplace_back(file);
    copy.path = "env/torch/lib/" + name;
    copy.soname = name;
    inventory.packages.back().files.push_back(copy.path);
  }
  diagnose({inventory});
}

void read_as_requirements(Bytes input) {
  const std::string_view text = input.text();
  const Package::Requirement requirement = python::read_requirement(text);
  python::marker_holds(requirement.marker, {{"extra", "a"}, {"python_version", "3.12"}});
  python::satisfies("2.8.0+cu126", requirement.specifier);
  const auto order = python::compare_versions(text, text);
  require(!order || std::is_eq(*order), "a version equals itself");
  Package package{.installed = true, .cuda = Version{13, 0}};
  archive::read_python_metadata(input, package);
  package.platforms = archive::read_wheel_platforms(input);
  diagnose({{.artifact = "env", .packages = {package}}});
}

}  // namespace

bool loader_files(Bytes input) {
  const scan::FileKind kind = scan::identify(input, "");
  if (kind == scan::FileKind::host_elf || kind == scan::FileKind::host_coff) {
    accepted([&] {
      const object::Program program = kind == scan::FileKind::host_elf
                                          ? object::read_elf_program(input)
                                          : object::read_coff_program(input);
      if (program.kind != object::Program::Kind::object) load(program);
    });
    return true;
  }
  if (kind != scan::FileKind::other) return false;
  if (!accepted([&] { object::read_ld_cache(input); }))
    accepted([&] { read_as_requirements(input); });
  return true;
}

}  // namespace gpuship::fuzz
