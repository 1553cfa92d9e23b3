#include "model/inventory.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship {
namespace {

template <typename Enum, typename... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array{std::string_view(names)...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view Loadable::link_name() const {
  return windows ? base_name(path) : soname;
}

std::string target_name(ImageKind kind, const Target& target) {
  if (!target.chip.empty()) {
    return fmt::format("{}{}{}", target.chip, pick(target.sramecc, "", ":sramecc-", ":sramecc+"),
                       pick(target.xnack, "", ":xnack-", ":xnack+"));
  }
  if (kind > ImageKind::tile) return fmt::format("unknown_{}", target.sm);
  return fmt::format("{}_{}{}", pick(kind, "sm", "compute", "lto", "tile"), target.sm,
                     pick(target.variant, "", "f", "a"));
}

std::optional<Target> parse_target_id(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ":");
  if (words.empty()) return std::nullopt;
  Target target{.chip = std::string(words.front())};
  if (!std::ranges::all_of(target.chip, [](char c) { return is_alphanumeric(c) || c == '-'; }))
    return std::nullopt;
  for (std::string_view word : std::span(words).subspan(1)) {
    Feature mode = Feature::any;
    if (strip_suffix(word, "+")) {
      mode = Feature::on;
    } else if (strip_suffix(word, "-")) {
      mode = Feature::off;
    }
    Feature& feature = word == "xnack" ? target.xnack : target.sramecc;
    if (mode == Feature::any || feature != Feature::any || (word != "xnack" && word != "sramecc"))
      return std::nullopt;
    feature = mode;
  }
  return target;
}

Target parse_target_name(std::string_view name) {
  const std::size_t underscore = name.find('_');
  std::optional<Target> target = parse_target_id(name);
  if (underscore != std::string_view::npos) {
    std::string_view number = name.substr(underscore + 1);
    Variant variant = strip_suffix(number, "a") ? Variant::specific : Variant::plain;
    if (strip_suffix(number, "f")) variant = Variant::family;
    if (const auto sm = parse_number(number)) target = {static_cast<unsigned>(*sm), variant};
  }
  if (!target) throw InputError("\"{}\" is no target", name);
  return *target;
}

std::string sm_name(const Target& target) {
  return target_name(ImageKind::cubin, target);
}

std::string target_name(const Image& image) {
  return target_name(image.kind, image.target);
}

std::vector<std::string> target_names(const std::vector<const Module*>& modules) {
  // By length first, so that gfx90a comes before gfx1030.
  std::set<std::tuple<ImageKind, std::size_t, Target>> targets;
  for (const Module* module : modules) {
    for (const Image& image : module->images)
      targets.emplace(image.kind, image.target.chip.size(), image.target);
  }
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const auto& [kind, length, target] : targets) names.push_back(target_name(kind, target));
  return names;
}

std::vector<const Module*> modules_of(const Binary& binary) {
  std::vector<const Module*> modules;
  modules.reserve(binary.modules.size());
  for (const Module& module : binary.modules) modules.push_back(&module);
  return modules;
}

std::string common_place(const std::vector<const Binary*>& binaries) {
  std::string_view common = binaries.front()->path;
  if (binaries.size() == 1) return std::string(common);
  for (const Binary* binary : binaries) {
    common = common.substr(0, std::ranges::mismatch(common, binary->path).in1 - common.begin());
  }
  return std::string(NestedPath(common).parent());
}

std::uint64_t installed_bytes(const Inventory& inventory) {
  std::uint64_t total = 0;
  for (const InstalledFile& file : inventory.files) total += file.bytes;
  return total;
}

bool is_package_name(std::string_view path) {
  return path.ends_with(".whl") || path.ends_with(".conda") || path.ends_with(".deb") ||
         path.ends_with(".rpm") || path.ends_with(".tar.bz2");
}

std::vector<InstalledFile> packages_in(const Inventory& inventory) {
  if (inventory.download_bytes) return {};
  std::vector<InstalledFile> at_top;
  std::ranges::copy_if(inventory.files, std::back_inserter(at_top), [&](const InstalledFile& file) {
    return !contains(NestedPath(file.path).inside(inventory.artifact), "/");
  });
  if (std::ranges::none_of(at_top, is_package_name, &InstalledFile::path)) return {};
  // A source distribution goes to the same index.
  std::erase_if(at_top, [](const InstalledFile& file) {
    return !is_package_name(file.path) && !file.path.ends_with(".tar.gz") &&
           !file.path.ends_with(".zip");
  });
  return at_top;
}

std::string platform_name(std::string_view host, bool windows) {
  if (host.empty()) return {};
  if (host == "x86-64") host = "64";
  if (host == "aarch64" && windows) host = "arm64";
  return fmt::format("{}-{}", windows ? "win" : "linux", host);
}

std::vector<std::string> platforms_of(const Inventory& inventory) {
  std::set<std::string> platforms;
  for (const Binary& binary : inventory.binaries) {
    if (!binary.host.empty()) platforms.insert(platform_name(binary.host, binary.windows));
  }
  if (platforms.empty()) {
    for (const Loadable& file : inventory.loadables)
      platforms.insert(platform_name(file.host, file.windows));
  }
  return {platforms.begin(), platforms.end()};
}

bool can_decode(const Image& image) {
  return image.not_understood.empty() &&
         (image.kind == ImageKind::cubin || image.kind == ImageKind::ptx ||
          image.kind == ImageKind::amdgpu || image.kind == ImageKind::spirv);
}

bool has_one_architecture(const Module& module) {
  const std::vector<Image>& images = module.images;
  return std::ranges::all_of(images, [&](const Image& image) {
    return image.target.sm == images.front().target.sm &&
           image.target.chip == images.front().target.chip;
  });
}

bool repeats_a_cubin(const Module& module, const Image& image) {
  return image.kind == ImageKind::ptx &&
         std::ranges::any_of(module.images, [&](const Image& other) {
           return other.kind == ImageKind::cubin && other.target == image.target;
         });
}

const std::vector<Kernel>* kernels_of(const Module& module, const Image& image) {
  for (const Image& other : module.images) {
    if (image.kind == ImageKind::ptx && other.kind == ImageKind::cubin &&
        other.target == image.target && other.kernels)
      return &*other.kernels;
  }
  return image.kernels ? &*image.kernels : nullptr;
}

bool has_kernels(const Inventory& inventory) {
  return std::ranges::all_of(inventory.binaries, [](const Binary& binary) {
    return std::ranges::all_of(binary.modules, [](const Module& module) {
      return module.role == Role::host_picked ||
             std::ranges::all_of(module.images, [&](const Image& image) {
               return !can_decode(image) || kernels_of(module, image) != nullptr;
             });
    });
  });
}

std::string capability_text(unsigned sm) {
  return fmt::format("{}.{}", sm / 10, sm % 10);
}

void refuse_unknown_name(std::string_view name) {
  throw InputError("the value \"{}\" is unknown: corrupt, or saved by a newer gpuship", name);
}

std::string_view name_of(Vendor vendor) {
  return pick(vendor, "nvidia", "amd");
}

std::string_view name_of(ImageKind kind) {
  return pick(kind, "cubin", "ptx", "lto", "tile", "amdgpu", "spirv", "bitcode", "unknown");
}

std::string_view name_of(Compression compression) {
  return pick(compression, "none", "lz4", "zstd", "zlib", "xz");
}

std::string_view name_of(Role role) {
  return pick(role, "registered", "linked", "prelink", "host-picked", "loose", "kpack-ref",
              "kpack-entry");
}

std::string_view name_of(Content content) {
  return pick(content, "unread", "kernels", "functions", "nothing");
}

std::string_view name_of(FileFormat format) {
  return pick(format, "library", "executable", "object", "fatbin", "cubin", "ptx", "bundle",
              "code-object", "kpack", "aks2", "other");
}

std::string_view name_of(Compiler::Kind kind) {
  return kind == Compiler::Kind::ptxas ? "ptxas" : "NVRTC";
}

std::string_view name_of(Body body) {
  return pick(body, "unknown", "real", "empty", "complains", "traps");
}

std::string_view name_of(Remark::Kind kind) {
  return pick(kind, "unreadable", "dangling-link", "compiles-at-run-time", "kernel-data",
              "unloadable", "bad-metadata", "left-out");
}

}  // namespace gpuship
