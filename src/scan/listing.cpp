#include "scan/listing.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/buffer.h"
#include "base/error.h"
#include "base/json_text.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/archive/package_metadata.h"

namespace gpuship::scan {
namespace {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;

constexpr int kSchema = 1;

template <typename Enum>
Enum named(const Json& object, const char* key, Enum last) {
  return value_named(object.at(key).get_ref<const std::string&>(), last);
}

template <typename Value>
std::optional<Value> maybe(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt
                                                   : std::optional(found->get<Value>());
}

std::optional<Version> version_at(const Json& object, const char* key) {
  const auto text = maybe<std::string>(object, key);
  const auto version = text ? Version::parse(*text) : std::nullopt;
  if (text && !version) throw InputError("the {} \"{}\" is no version", key, *text);
  return version;
}

// A listing can run to hundreds of megabytes, so each object is converted and dropped as it ends.
class Builder {
 public:
  explicit Builder(NamePool& names) : names_(names) {}

  bool keep(int depth, Json::parse_event_t event, const Json& value) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) throw InputError("it nests too deeply to be a listing");
    // All of a listing's numbers are counts, and the cast of a huge float to one is undefined.
    if (value.is_number() && !value.is_number_unsigned())
      throw InputError("{} is no size or count", value.dump());
    if (event == Json::parse_event_t::key) {
      keys_.resize(static_cast<std::size_t>(depth) + 1);
      keys_.back() = value.get<std::string>();
    }
    if (event != Json::parse_event_t::object_end || depth == 0 || !is_in_files(depth)) return true;
    if (depth == 2) binaries.push_back(read_binary(value));
    if (depth == 4) modules_.push_back(read_module(value));
    if (depth == 6) images_.push_back(read_image(value));
    if (depth == 8) kernels_.push_back(read_kernel(value));
    return false;
  }

  std::vector<Binary> binaries;

 private:
  bool is_in_files(int depth) const {
    constexpr std::array<std::string_view, 4> kPath = {"files", "modules", "images", "kernels"};
    const auto levels = static_cast<std::size_t>(depth) / 2;
    if (depth % 2 != 0 || levels > kPath.size() || keys_.size() < 2 * levels) return false;
    for (std::size_t level = 0; level < levels; ++level) {
      if (keys_[(2 * level) + 1] != kPath.at(level)) return false;
    }
    return true;
  }

  std::vector<std::string_view> symbols(const Json& object, const char* key) {
    std::vector<std::string_view> kept;
    for (const std::string& symbol : object.value(key, Strings()))
      kept.push_back(names_.keep(symbol));
    return kept;
  }

  Kernel read_kernel(const Json& object) {
    return {.name = names_.keep(object.at("symbol").get_ref<const std::string&>()),
            .code_bytes = maybe<std::uint64_t>(object, "code_bytes"),
            .body = named(object, "body", Body::traps)};
  }

  Image read_image(const Json& object) {
    Image image{.kind = named(object, "kind", ImageKind::unknown),
                .target = parse_target_name(object.at("target").get<std::string>()),
                .payload = {.compression = named(object, "compression", Compression::xz)},
                .stored_bytes = object.at("stored_bytes").get<std::uint64_t>(),
                .decoded_bytes = object.at("decoded_bytes").get<std::uint64_t>(),
                .without_kernels = object.value("hollow", false),
                .ptx_isa = version_at(object, "ptx_isa"),
                .toolkit = version_at(object, "toolkit"),
                .cubin_abi = object.value("cubin_abi", 0U),
                .code_object_version = object.value("code_object_version", 0U),
                .ccob_version = object.value("ccob_version", 0U),
                .not_understood = object.value("not_understood", ""),
                .stubbed = symbols(object, "stubbed_symbols")};
    if (object.value("packed", false)) image.payload.packed_at = 0;
    if (object.contains("kernels") && object.at("kernels").is_array())
      image.kernels = std::exchange(kernels_, {});
    return image;
  }

  Module read_module(const Json& object) {
    Module module{
        .vendor = named(object, "vendor", Vendor::amd),
        .section = object.at("section").get<std::string>(),
        .role = named(object, "role", Role::kpack_entry),
        .content = named(object, "content", Content::nothing),
        .source = object.value("source", ""),
        .images = std::exchange(images_, {}),
        .kernel_names = symbols(object, "kernel_symbols"),
        .linkage = {symbols(object, "defined_symbols"), symbols(object, "needed_symbols")}};
    require_list(object, "images");
    if (object.contains("built_for")) {
      Module original{.vendor = module.vendor, .role = module.role, .content = module.content};
      for (const Json& image : object.at("built_for")) {
        original.images.push_back({named(image, "kind", ImageKind::unknown),
                                   parse_target_name(image.at("target").get<std::string>())});
      }
      module.original = std::make_shared<const Module>(std::move(original));
    }
    for (Image& image : module.images) image.in_kpack = module.role == Role::kpack_entry;
    return module;
  }

  Binary read_binary(const Json& object) {
    require_list(object, "modules");
    return {.path = object.at("path").get<std::string>(),
            .archive = maybe<std::string>(object, "archive").value_or(""),
            .format = named(object, "format", FileFormat::other),
            .host = maybe<std::string>(object, "host").value_or(""),
            .windows = object.value("windows", false),
            .platform = maybe<std::string>(object, "platform").value_or(""),
            .bytes = object.at("bytes").get<std::uint64_t>(),
            .needed = object.at("needed").get<Strings>(),
            .kpack_paths = object.value("kpack_paths", Strings()),
            .modules = std::exchange(modules_, {})};
  }

  // Its objects have been taken out by now, so anything left is no object.
  static void require_list(const Json& object, const char* key) {
    if (object.at(key) != Json::array()) throw InputError("\"{}\" is no list of objects", key);
  }

  NamePool& names_;
  Strings keys_;  // by depth
  std::vector<Module> modules_;
  std::vector<Image> images_;
  std::vector<Kernel> kernels_;
};

ImageDemands read_demands(const Json& image) {
  ImageDemands demands{image.at("root").get<std::string>(),
                       maybe<std::string>(image, "host").value_or(""),
                       image.at("requirements").get<Strings>()};
  if (const auto text = maybe<std::string>(image, "forward_driver")) {
    const auto version = DriverVersion::parse(*text);
    if (!version) throw InputError("the forward_driver \"{}\" is no version", *text);
    demands.forward_driver = {*version, image.at("forward_branches").get<std::vector<unsigned>>()};
  }
  return demands;
}

Loadable read_host_file(const Json& file) {
  PythonUse use;
  if (const auto found = file.find("python_use"); found != file.end()) {
    use = {named(*found, "kind", PythonUse::Kind::at_import), found->at("by_name").get<bool>(),
           found->at("place").get<std::string>()};
  }
  std::optional<Compiler> compiler;
  if (const auto found = file.find("compiler"); found != file.end()) {
    compiler = {named(*found, "kind", Compiler::Kind::nvrtc),
                version_at(*found, "release").value_or(Version())};
  }
  return {.path = file.at("path").get<std::string>(),
          .host = file.at("host").get<std::string>(),
          .windows = file.at("windows").get<bool>(),
          .soname = maybe<std::string>(file, "soname").value_or(""),
          .needed = file.at("needed").get<Strings>(),
          .opened = file.at("opened").get<Strings>(),
          .search_paths = file.at("search_paths").get<Strings>(),
          .passes_paths_on = file.at("rpath").get<bool>(),
          .use = std::move(use),
          .compiler = compiler,
          .glibc = version_at(file, "glibc")};
}

Package read_distribution(const Json& object) {
  Package package{.kind = named(object, "kind", Package::Kind::debian),
                  .name = object.at("name").get<std::string>(),
                  .version = object.at("version").get<std::string>(),
                  .installed = object.at("installed").get<bool>(),
                  .files = object.at("files").get<Strings>(),
                  .cuda = version_at(object, "cuda"),
                  .rocm = version_at(object, "rocm")};
  if (!package.installed && !package.files.empty())
    package.platforms =
        archive::package_named(base_name(package.files.front())).value_or(Package()).platforms;
  for (const Json& requirement : object.at("requirements")) {
    package.requirements.push_back({requirement.at("name").get<std::string>(),
                                    maybe<std::string>(requirement, "pinned").value_or("")});
  }
  return package;
}

// Only packages and files with GPU code are listed, and the others make one entry.
std::vector<InstalledFile> read_files(const Json& artifact, const std::vector<Binary>& binaries) {
  std::vector<InstalledFile> files;
  auto rest = artifact.at("installed_bytes").get<std::uint64_t>();
  const auto add = [&](const std::string& path, std::uint64_t bytes) {
    if (bytes > rest) return;
    files.push_back({path, bytes});
    rest -= bytes;
  };
  for (const Json& package : artifact.value("packages", Json::array()))
    add(package.at("path").get<std::string>(), package.at("bytes").get<std::uint64_t>());
  for (const Binary& binary : binaries) add(binary.path, binary.bytes);
  files.push_back({"other files", rest});
  return files;
}

Inventory read(std::string_view text, const std::shared_ptr<NamePool>& names) {
  Builder builder(*names);
  const Json root = Json::parse(text, [&](int depth, Json::parse_event_t event, Json& value) {
    return builder.keep(depth, event, value);
  });
  if (!root.contains("artifacts") || root.value("files", Json()) != Json::array())
    throw InputError("it is JSON, but not the output of `gpuship list --json`");
  if (root.at("schema") != kSchema)
    throw InputError("it has schema {}: corrupt, or saved by a newer gpuship",
                     root.at("schema").dump());
  if (root.value("filtered", false))
    throw InputError("it was saved with --target or --name, so it does not show all the code");
  if (root.at("artifacts").size() != 1)
    throw InputError("it lists {} inputs; save each by itself", root.at("artifacts").size());
  const Json& artifact = root.at("artifacts").at(0);
  Inventory inventory{.artifact = artifact.at("path").get<std::string>(),
                      .binaries = std::move(builder.binaries),
                      .names = names,
                      .download_bytes = maybe<std::uint64_t>(artifact, "download_bytes")};
  inventory.files = read_files(artifact, inventory.binaries);
  for (const Json& file : artifact.value("host_files", Json::array()))
    inventory.loadables.push_back(read_host_file(file));
  for (const Json& package : artifact.value("distributions", Json::array()))
    inventory.packages.push_back(read_distribution(package));
  for (const Json& remark : artifact.at("remarks")) {
    inventory.remarks.push_back({named(remark, "kind", Remark::Kind::left_out),
                                 remark.at("path").get<std::string>(),
                                 remark.at("text").get<std::string>()});
  }
  for (const Json& image : artifact.value("container_images", Json::array()))
    inventory.container_images.push_back(read_demands(image));
  return inventory;
}

}  // namespace

bool is_listing(Bytes file) {
  // NULs are passed over, so that UTF-16 without its mark is refused as such.
  constexpr std::string_view kBefore(" \t\r\n\0\xef\xbb\xbf\xfe\xff", 10);
  const std::string_view head = file.first(256).text();
  return head.substr(std::min(head.find_first_not_of(kBefore), head.size())).starts_with('{');
}

Inventory load_listing(Bytes file, const std::shared_ptr<NamePool>& names) {
  try {
    if (has_byte_order_mark(file)) return read(decode_saved_text(file), names);
    // A listing can be too large to copy.
    if (contains(file.first(256).text(), {"\0", 1})) throw InputError("{}", kNulInText);
    return read(file.text(), names);
  } catch (const Json::exception& error) {
    throw InputError("it is cut short or corrupt: {}", cause_of(error));
  }
}

}  // namespace gpuship::scan
