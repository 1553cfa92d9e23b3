// The readers of logs, of files that users save, and of what they type.
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/abi/assertion.h"
#include "commands/abi/declarations.h"
#include "commands/abi/index.h"
#include "commands/abi/labels.h"
#include "commands/diff/diff.h"
#include "commands/diff/report.h"
#include "commands/gpus/report.h"
#include "commands/plan/plan.h"
#include "commands/toolkit/manifest.h"
#include "commands/triage/inputs.h"
#include "commands/triage/report.h"
#include "compat/catalog/arch_list.h"
#include "compat/catalog/gpu_names.h"
#include "compat/catalog/software.h"
#include "formats/archive/file_lists.h"
#include "formats/archive/package_metadata.h"
#include "formats/archive/wheel_record.h"
#include "formats/object/demangle.h"
#include "formats/python/source.h"
#include "formats/python/variant.h"
#include "policy/policy.h"
#include "scan/identify.h"
#include "scan/listing.h"
#include "source/source.h"
#include "targets.h"

namespace gpuship::fuzz {
namespace {

bool is_code(Bytes input) {
  return scan::identify(input, "") != scan::FileKind::other;
}

void use_listing(const std::string& path) {
  const Inventory saved = scan::load_listing(map_file(path).bytes(), std::make_shared<NamePool>());
  const Inventory nothing{.artifact = "nothing", .names = saved.names};
  for (const Inventory* other : {&saved, &nothing}) {
    const diff::Report changes = diff::compare(*other, saved, {.kernels = true}, {}, tables());
    render_all(diff::formats(), {changes, saved, tables()});
  }
}

void use_catalog(const std::string& path) {
  const catalog::Catalog catalog = catalog::load_catalog({path});
  std::vector<Device> devices = plan::every_gpu_of({Vendor::nvidia, {13, 0}}, catalog);
  accepted([&] { plan::make_plan(devices, {{Vendor::nvidia, {13, 0}}}, catalog); });
  for (const catalog::Product& product : catalog.products)
    devices.push_back(catalog.device(product));
  render_all(gpus::formats(), {devices, catalog});
}

void read_as_flag(const std::string& text) {
  accepted([&] { catalog::parse_gpus({text}, tables()); });
  accepted([&] { catalog::parse_targets({text}, tables()); });
  accepted([&] { catalog::parse_drivers({text}, tables()); });
  accepted([&] { catalog::parse_cuda(text, tables()); });
  accepted([&] { catalog::parse_rocm(text); });
  accepted([&] { catalog::parse_platforms({text}, tables()); });
  accepted([&] { catalog::parse_arch_list(text, std::nullopt); });
  for (int dialect = 0; dialect <= static_cast<int>(catalog::Dialect::targets); ++dialect) {
    accepted([&] {
      catalog::claims_of(catalog::parse_arch_list(text, static_cast<catalog::Dialect>(dialect)),
                         {13, 0}, tables());
    });
  }
  parse_size(text);
  DottedVersion::parse(text);
}

void read_as_source(const std::string& text) {
  static const abi::Header header{
      .enums = {{.names = {"Chip"},
                 .enumerators = abi::Enumerators({{"Oak", 0}, {"Yew", 7}}),
                 .bytes = 4}}};
  static const std::vector<abi::Member> members{
      {.callable = true, .functions = {"_Z5lanes4Chip", "name_of"}}};
  accepted([&] { abi::parse_assertion(text, header, members); });
  abi::Labels(header.enums.front()).find_in(abi::atoms_of(text));
  const std::vector<abi::Member> with_text{{.functions = {text, "_Z" + text}}};
  abi::Index(header, with_text).functions_naming("Chip");
  abi::read_preprocessed(text);
  scan::run_time_compiler(Bytes(text));
  python::read_source(Bytes(text));
  archive::read_record(text);
  archive::read_dpkg_status(Bytes(text));
  Package package = archive::package_named(text).value_or(Package());
  accepted([&] { archive::read_python_metadata(Bytes(text), package); });
  accepted([&] { archive::read_conda_record(Bytes(text)); });
  object::family_name(text);
  object::stable_name(text);
  object::library_kernel(text);
}

}  // namespace

bool logs(Bytes input) {
  static const triage::Rules rules({});
  std::vector<triage::Trace> traces;
  accepted([&] {
    for (const triage::Log& log : triage::find_logs(as_file(input), kLimits))
      traces.push_back(triage::read_log(log, {rules, kLimits, true}));
  });
  if (traces.empty()) return false;
  render_all(triage::formats(), {triage::diagnose(traces, traces, false)});
  return true;
}

bool saved_files(Bytes input) {
  if (is_code(input)) return false;
  const std::string path = as_file(input);
  std::string text;
  if (!accepted([&] { text = source::read_text(path, kMiB); })) return true;
  accepted([&] { policy::parse_policy("gpuship.toml", text, tables()); });
  accepted([&] { policy::parse_policy("pyproject.toml", text, tables()); });
  accepted([&] { toolkit::lock_text(toolkit::read_lock(path)); });
  accepted([&] { toolkit::Manifest("cuda", text).find("cuda_nvcc", "linux-x86_64", 13); });
  if (scan::is_listing(map_file(path).bytes())) accepted([&] { use_listing(path); });
  // These two read all the built-in tables as well, which is too slow for every input.
  if (contains(text, "[[rule]]")) {
    accepted([&] { triage::shadowed_examples(triage::Rules({path})); });
  } else if (contains(text, "[[") && !contains(text, "accept]]")) {
    accepted([&] { use_catalog(path); });
  }
  return true;
}

bool typed_text(Bytes input) {
  if (is_code(input) || input.size() > 4 * kKiB) return false;
  const std::string text(input.text());
  if (text.size() <= 100) read_as_flag(text);
  read_as_source(text);
  const std::string safe = printable(text);
  require(printable(safe) == safe, "escaped text is printable");
  accepted([&] {
    const auto leave = [](const std::string&, std::string_view) { return std::nullopt; };
    require(archive::revise_record(text, leave) == text, "a RECORD changes only where asked");
  });
  for (const char* list : {"conda-meta/p.json", "info/has_prefix", "var/lib/dpkg/info/p.md5sums"}) {
    accepted([&] {
      archive::revise_file_list(list, text, [&](const std::string& path, auto /*size*/) {
        return archive::ListedFile{path.size() % 2 == 0, Buffer(input)};
      });
    });
  }
  accepted([&] {
    const python::WheelVariant variant = python::read_variant(text);
    python::read_variant(python::write_variant(variant, text));
  });
  return true;
}

}  // namespace gpuship::fuzz
