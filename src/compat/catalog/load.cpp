#include <algorithm>
#include <functional>
#include <map>

#include "base/data_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/needed_file.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "compat/catalog/catalog.h"
#include "compat/catalog/gpu_names.h"
#include "compat/catalog/product_key.h"
#include "source/source.h"

namespace gpuship::catalog {
namespace {

using namespace toml_row;

Version as_version(const toml::node& node) {
  const auto version = Version::parse(as_text(node));
  if (!version) fail(node, fmt::format(R"("{}" is no version such as "12.8")", as_text(node)));
  return *version;
}

unsigned as_capability(const toml::node& node) {
  const auto sm = parse_capability(as_text(node));
  if (!sm) fail(node, fmt::format(R"("{}" is no compute capability such as "9.0")", as_text(node)));
  return *sm;
}

Target as_target_id(const toml::node& node) {
  const auto target = parse_gfx(as_text(node));
  if (!target)
    fail(node, fmt::format(R"("{}" is no AMD target such as "gfx90a:xnack-")", as_text(node)));
  return *target;
}

DriverVersion as_driver(const toml::node& node) {
  const auto driver = DriverVersion::parse(as_text(node));
  if (!driver) fail(node, fmt::format(R"("{}" is no driver such as "570.26")", as_text(node)));
  return *driver;
}

std::string as_host(const toml::node& node) {
  const std::string host = lower_case(as_text(node));
  if (host == "aarch64" || host == "arm64") return "aarch64";
  if (host == "x86-64" || host == "x86_64" || host == "amd64") return "x86-64";
  fail(node, R"(host must be "aarch64" or "x86-64")");
}

// A name that may end up in a path, a macro or an address.
std::string as_word(const toml::node& node) {
  std::string word = lower_case(trim(as_text(node)));
  const auto is_plain = [](char c) { return is_alphanumeric(c) || contains("_-.", {&c, 1}); };
  if (word.empty() || word.starts_with('.') || !std::ranges::all_of(word, is_plain))
    fail(node, fmt::format(R"("{}" is no plain word)", as_text(node)));
  return word;
}

template <typename Item, typename Key>
void put(std::vector<Item>& rows, Item row, Key key) {
  const auto same = std::ranges::find(rows, std::invoke(key, row), key);
  if (same == rows.end()) {
    rows.push_back(std::move(row));
  } else {
    *same = std::move(row);
  }
}

void add_capability(const toml::table& table, Catalog& catalog) {
  const Row row(table,
                {"capability", "generation", "first-cuda", "first-compiler", "last-cuda",
                 "last-driver", "last-runtime", "jetson", "disputed", "dispute", "note", "source"});
  put(catalog.capabilities,
      {.sm = row.required("capability", as_capability),
       .generation = row.required("generation", as_text),
       .first_cuda = row.required("first-cuda", as_version),
       .first_compiler = row.optional("first-compiler", as_version),
       .last_cuda = row.optional("last-cuda", as_version),
       .last_driver = row.optional("last-driver",
                                   [](const toml::node& node) { return as_driver(node).branch(); }),
       .last_runtime = row.optional("last-runtime", as_version),
       .jetson = row.optional("jetson", as_flag).value_or(false),
       .disputed_targets = row.list("disputed", as_capability),
       .dispute = row.text("dispute"),
       .note = row.text("note"),
       .source = row.text("source")},
      &Capability::sm);
}

void add_chip(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"target", "generation", "features", "generic", "stand-in", "first-rocm",
                        "last-rocm", "source"});
  const Chip chip{row.required("target", as_target_id),
                  row.required("generation", as_text),
                  row.list("features", as_text),
                  row.text("generic"),
                  row.text("stand-in"),
                  row.required("first-rocm", as_version),
                  row.optional("last-rocm", as_version),
                  row.text("source")};
  put(catalog.chips, chip, [](const Chip& each) { return each.target.chip; });
}

void add_products(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"names", "brand", "aliases", "capability", "target", "host", "source"});
  const std::string brand = row.text("brand");
  const std::vector<std::string> labels = row.list("names", as_text);
  const std::vector<std::string> aliases = row.list("aliases", as_text);
  if (labels.empty()) fail(table, "this row needs \"names\"");
  if (labels.size() > 1 && !aliases.empty()) fail(table, "a row with aliases takes only one name");
  for (const std::string& label : labels) {
    Product product{.name = lower_case(brand) + product_key(label),
                    .label = brand.empty() ? label : fmt::format("{} {}", brand, label),
                    .sm = table.contains("target") ? 0 : row.required("capability", as_capability),
                    .amd = row.optional("target", as_target_id).value_or(Target()),
                    .host = row.optional("host", as_host).value_or(""),
                    .source = row.text("source")};
    if (product.name.empty()) fail(table, fmt::format("\"{}\" cannot name a GPU", label));
    for (const std::string& alias : aliases) product.aliases.push_back(product_key(alias));
    put(catalog.products, std::move(product), &Product::name);
  }
}

void add_product_line(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"name", "products", "brands", "forward-driver", "source"});
  put(catalog.product_lines,
      {row.required("name", as_text), row.list("products", as_text), row.list("brands", as_word),
       row.required("forward-driver", as_flag)},
      &ProductLine::name);
}

void add_rocm_feature(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"name", "first-rocm", "source"});
  catalog.rocm_features[row.required("name", as_text)] = row.required("first-rocm", as_version);
}

void add_shared_names(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"names", "gpus", "source"});
  const std::vector<std::string> names = row.list("names", as_text);
  const std::vector<std::string> gpus = row.list("gpus", as_text);
  if (names.empty() || gpus.size() < 2) fail(table, R"(this row needs "names" and two "gpus")");
  for (const std::string& name : names)
    put(catalog.shared_names, {product_key(name), gpus, row.text("source")}, &SharedName::name);
}

void add_instances(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"names", "gpu", "host", "source"});
  const std::vector<std::string> patterns = row.list("names", as_text);
  if (patterns.empty()) fail(table, "this row needs \"names\"");
  for (const std::string& pattern : patterns) {
    put(catalog.instances,
        {lower_case(pattern), row.required("gpu", as_text),
         row.optional("host", as_host).value_or("x86-64"), row.text("source")},
        &Instance::pattern);
  }
}

void add_release(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"cuda", "ptx", "driver", "windows-driver", "source"});
  put(catalog.releases,
      {row.required("cuda", as_version), row.required("ptx", as_version),
       row.required("driver", as_driver), row.optional("windows-driver", as_driver),
       row.text("source")},
      &Release::cuda);
}

void add_jetpack(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"version", "cuda", "capabilities", "driver", "source"});
  put(catalog.jetpacks,
      {row.required("version", as_version), row.required("cuda", as_version),
       row.list("capabilities", as_capability), row.optional("driver", as_driver),
       row.text("source")},
      &JetPack::version);
}

void add_explanation(const toml::table& table, Catalog& catalog) {
  const Row row(table,
                {"code", "severity", "summary", "meaning", "users-see", "users-see-amd", "fix"});
  put(catalog.explanations,
      {row.required("code", as_text), row.required("severity", as_text),
       row.required("summary", as_text), row.text("meaning"), row.text("users-see"),
       row.text("users-see-amd"), row.text("fix")},
      &Explanation::code);
}

void add_platform(const toml::table& table, Catalog& catalog) {
  const Row row(table,
                {"name", "aliases", "host", "windows", "rocm", "manifest", "library-folder",
                 "wheel-tag", "cibw-archs", "runner", "first-cuda", "first-python", "source"});
  put(catalog.platforms,
      {.name = row.required("name", as_word),
       .aliases = row.list("aliases", as_word),
       .host = row.required("host", as_host),
       .windows = row.optional("windows", as_flag).value_or(false),
       .rocm = row.optional("rocm", as_flag).value_or(false),
       .manifest = row.required("manifest", as_word),
       .library_folder = row.required("library-folder", as_text),
       .wheel_tag = row.required("wheel-tag", as_text),
       .cibw_archs = row.required("cibw-archs", as_text),
       .runner = row.required("runner", as_text),
       .first_cuda = row.optional("first-cuda", as_version).value_or(Version()),
       .first_python = row.optional("first-python", as_version).value_or(Version())},
      &Platform::name);
}

void add_component(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"names", "default", "split-from", "needed", "source"});
  const Component component{
      row.list("names", as_word), row.optional("default", as_flag).value_or(false),
      row.text("split-from"), row.optional("needed", as_flag).value_or(false)};
  if (component.names.empty()) fail(table, "this row needs \"names\"");
  put(catalog.components, component, [](const Component& each) { return each.names.back(); });
}

void add_library(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"name", "rocm", "device-link", "product", "component", "source"});
  put(catalog.libraries,
      {.name = row.required("name", as_word),
       .label = row.text("name"),
       .amd = row.optional("rocm", as_flag).value_or(false),
       .device_link = row.optional("device-link", as_flag).value_or(false),
       .product = row.optional("product", as_word).value_or(""),
       .component = row.text("component")},
      &VendorLibrary::name);
}

void add_library_release(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"library", "version", "cuda", "platforms", "gpus", "unknown", "source"});
  const auto as_dotted = [](const toml::node& node) {
    const auto version = DottedVersion::parse(as_text(node));
    if (!version) fail(node, fmt::format(R"("{}" is no version such as "2.3.1")", as_text(node)));
    return *version;
  };
  const auto as_gpu = [](const toml::node& node) {
    return as_word(node).starts_with("gfx") ? as_target_id(node).chip
                                            : capability_text(as_capability(node));
  };
  const auto as_major = [&](const toml::node& node) { return as_dotted(node).series().major; };
  put(catalog.library_releases,
      {row.required("library", as_word), row.required("version", as_dotted),
       row.optional("cuda", as_major).value_or(0), row.list("platforms", as_word),
       row.list("gpus", as_gpu), row.list("unknown", as_gpu)},
      [](const LibraryRelease& each) { return std::tuple(each.library, each.version, each.cuda); });
}

std::string as_pattern(const toml::node& node) {
  return lower_case(trim(as_text(node)));
}

void add_vendor_file(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"name", "files", "feature", "in-kernels", "source"});
  put(catalog.vendor_files,
      {row.required("name", as_text), row.list("files", as_pattern), row.text("feature"),
       row.text("in-kernels")},
      &VendorFile::name);
}

void add_framework(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"package", "conda", "folder", "first", "preload-in", "last", "index",
                        "companions", "source"});
  put(catalog.frameworks,
      {normal_package_name(row.required("package", as_word)), row.text("conda"),
       row.required("folder", as_text), row.text("first"), row.list("preload-in", as_text),
       row.text("last"), row.text("index"), row.list("companions", as_word)},
      &Framework::package);
}

void add_framework_preload(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"package", "releases", "libraries", "source"});
  put(catalog.framework_preloads,
      {normal_package_name(row.required("package", as_word)), row.required("releases", as_text),
       row.list("libraries", as_text)},
      [](const FrameworkPreload& each) { return std::pair(each.package, each.releases); });
}

void add_same_cuda(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"package", "releases", "framework", "minor", "source"});
  put(catalog.same_cuda,
      {normal_package_name(row.required("package", as_word)), row.required("releases", as_text),
       normal_package_name(row.required("framework", as_word)),
       row.optional("minor", as_flag).value_or(false)},
      [](const SameCuda& each) { return std::pair(each.package, each.releases); });
}

void add_framework_build(const toml::table& table, Catalog& catalog) {
  const Row row(table,
                {"package", "tag", "cuda", "host", "oldest", "newest", "releases", "source"});
  put(catalog.framework_builds,
      {normal_package_name(row.required("package", as_word)), row.required("tag", as_word),
       row.required("cuda", as_version), row.required("host", as_host),
       row.required("oldest", as_capability), row.required("newest", as_capability),
       row.required("releases", as_text)},
      [](const FrameworkBuild& each) { return std::tuple(each.package, each.tag, each.host); });
}

void add_library_source(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"wheel", "files", "always-suffixed", "conda", "majors", "source"});
  put(catalog.library_sources,
      {row.list("files", as_pattern), row.required("wheel", as_word),
       row.optional("always-suffixed", as_flag).value_or(false), row.text("conda"),
       row.list("majors", as_text)},
      &LibrarySource::wheel);
}

void add_symptom(const toml::table& table, Catalog& catalog) {
  const Row row(table, {"name", "numbers", "words", "meaning", "codes", "next", "source"});
  put(catalog.symptoms,
      {row.required("name", as_text), row.list("numbers", as_text), row.list("words", as_pattern),
       row.required("meaning", as_text), row.list("codes", as_word), row.required("next", as_text)},
      &Symptom::name);
}

void add_rows(std::string_view text, Catalog& catalog) {
  const std::map<std::string, void (*)(const toml::table&, Catalog&)> adders = {
      {"capability", add_capability},
      {"chip", add_chip},
      {"product", add_products},
      {"release", add_release},
      {"shared-name", add_shared_names},
      {"instance", add_instances},
      {"product-line", add_product_line},
      {"rocm-feature", add_rocm_feature},
      {"jetpack", add_jetpack},
      {"finding", add_explanation},
      {"platform", add_platform},
      {"component", add_component},
      {"library", add_library},
      {"library-release", add_library_release},
      {"vendor-file", add_vendor_file},
      {"framework", add_framework},
      {"framework-preload", add_framework_preload},
      {"same-cuda", add_same_cuda},
      {"framework-build", add_framework_build},
      {"library-source", add_library_source},
      {"symptom", add_symptom}};
  const toml::table file = parse_toml(text);
  std::vector<std::string> names;
  names.reserve(adders.size());
  for (const auto& [name, add] : adders) names.push_back(name);
  refuse_unknown_keys(file, names);
  for (const auto& [key, rows] : file) {
    if (!rows.is_array_of_tables()) fail(rows, fmt::format("write each row as [[{}]]", key.str()));
    for (const toml::node& row : *rows.as_array()) {
      adders.at(std::string(key.str()))(*row.as_table(), catalog);
    }
  }
}

}  // namespace

Catalog load_catalog(const std::vector<std::string>& user_files) {
  Catalog catalog;
  for (const DataFile& file : data_files()) {
    if (!file.name.ends_with(".toml") || file.name.starts_with("data/triage/")) continue;
    at_place([&] { return file.name; }, [&] { add_rows(file.text, catalog); });
  }
  for (const std::string& path : user_files) {
    in_needed_file("catalog", path, [&] { add_rows(source::read_text(path, kMiB), catalog); });
  }
  std::ranges::sort(catalog.capabilities, {}, &Capability::sm);
  std::ranges::sort(catalog.releases, {}, &Release::cuda);
  std::ranges::sort(catalog.jetpacks, {}, &JetPack::version);
  return catalog;
}

}  // namespace gpuship::catalog
