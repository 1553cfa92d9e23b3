#include "commands/list/extract.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/codec/block.h"
#include "formats/object/demangle.h"

namespace gpuship::list {
namespace {

constexpr std::size_t kLongestComponent = 120;
constexpr std::size_t kLongestFamily = 60;

std::string harmless(std::string_view name, std::size_t longest) {
  std::string safe(name.substr(0, longest));
  std::ranges::replace_if(
      safe, [](char c) { return !is_alphanumeric(c) && !contains("._-+", {&c, 1}); }, '_');
  if (safe.starts_with('.') || safe.starts_with('-')) safe.front() = '_';
  return safe;
}

std::string_view suffix_of(ImageKind kind) {
  if (kind == ImageKind::amdgpu) return "co";
  return kind == ImageKind::spirv ? "spv" : name_of(kind);
}

std::string main_family(const Image& image) {
  if (!image.kernels || image.kernels->empty()) return "no-kernels";
  std::map<std::string, std::uint64_t> weights;
  for (const Kernel& kernel : *image.kernels) {
    weights[object::family_name(kernel.name)] += kernel.code_bytes.value_or(1);
  }
  const std::string& family =
      std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
  return harmless(std::string_view(family).substr(family.rfind(':') + 1), kLongestFamily);
}

}  // namespace

Extractor::Extractor(std::string folder, std::vector<std::string> inputs, const Outputs& outputs)
    : folder_(std::move(folder)), inputs_(std::move(inputs)), outputs_(outputs) {}

std::string Extractor::place_of(const Binary& binary) const {
  std::string_view inner = binary.path;
  std::size_t input = 0;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const std::string_view rest =
        binary.path == inputs_[index] ? "" : NestedPath(binary.path).inside(inputs_[index]);
    if (rest.size() >= inner.size()) continue;
    inner = rest;
    input = index;
  }
  if (inner.empty()) inner = base_name(binary.path);
  std::vector<std::string> components;
  for (const std::string_view name : NestedPath(inner).components()) {
    components.push_back(harmless(name, kLongestComponent));
  }
  std::string place = join(components, "/");
  // Two names that were made harmless could have become one.
  if (place != NestedPath(inner).flattened()) {
    place += fmt::format("~{:08x}", codec::crc32(Bytes(inner)));
  }
  return inputs_.size() > 1 ? fmt::format("{}/{}", input + 1, place) : place;
}

void Extractor::write(const Binary& binary, const Module& module, const Image& image,
                      Bytes decoded) {
  const auto module_number = &module - binary.modules.data() + 1;
  const auto earlier = std::count_if(module.images.data(), &image, [&](const Image& other) {
    return other.kind == image.kind && other.target == image.target;
  });
  const std::string path =
      fmt::format("{}/{}.{}.{}.{}{}.{}", folder_, place_of(binary), module_number,
                  main_family(image), harmless(target_name(image), kLongestFamily),
                  earlier > 0 ? fmt::format("-{}", earlier + 1) : "", suffix_of(image.kind));
  // The input chose this name, so whatever it leads to is not written through.
  if (outputs_.file(path).is_taken() || is_link(path)) ++replaced_;
  if (exists(path) && !is_file(path) && !is_link(path))
    throw CommandError("cannot write {}: something other than a file is there", path);
  write_file(path, decoded);
  ++files_;
  bytes_ += decoded.size();
}

}  // namespace gpuship::list
