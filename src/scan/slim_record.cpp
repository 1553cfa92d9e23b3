#include "scan/slim_record.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_text.h"
#include "formats/codec/block.h"
#include "formats/codec/encode.h"

namespace gpuship::scan {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;

// Addresses change when an object is linked or a library is patched; this does not.
std::string fingerprint(const Module& module) {
  std::string text = module.role == Role::prelink ? "prelink" : "";
  if (module.role == Role::host_picked) text = "picked";
  for (const Image& image : module.images)
    text += fmt::format(" {}/{}", target_name(image), image.decoded_bytes);
  return text;
}

Json image_json(const Image& image) {
  Json entry = {{"target", target_name(image)}, {"kind", name_of(image.kind)}};
  if (image.without_kernels) entry["hollow"] = true;
  if (image.ptx_isa) entry["ptx_isa"] = image.ptx_isa->text();
  if (image.toolkit) entry["toolkit"] = image.toolkit->text();
  if (image.cubin_abi != 0) entry["cubin_abi"] = image.cubin_abi;
  return entry;
}

// The names point into the document, which the original keeps alive.
void restore(const Json& entry, const std::shared_ptr<const Json>& document, Module& module) {
  const auto names = [&](const char* key) {
    std::vector<std::string_view> views;
    for (const Json& name : entry.at(key)) views.emplace_back(name.get_ref<const std::string&>());
    return views;
  };
  Module original{.vendor = module.vendor,
                  .role = module.role,
                  .content = value_named(entry.at("content").get<std::string>(), Content::nothing)};
  for (const Json& image : entry.at("images")) {
    if (!image.value("cubin_abi", Json(0U)).is_number_unsigned()) throw InputError("it is corrupt");
    original.images.push_back(
        {.kind = value_named(image.at("kind").get<std::string>(), ImageKind::unknown),
         .target = parse_target_name(image.at("target").get<std::string>()),
         .without_kernels = image.value("hollow", false),
         .ptx_isa = Version::parse(image.value("ptx_isa", "")),
         .toolkit = Version::parse(image.value("toolkit", "")),
         .cubin_abi = image.value("cubin_abi", 0U)});
  }
  module.content = original.content;
  module.kernel_names = names("kernels");
  module.linkage = {names("defined"), names("needed")};
  for (Image& image : module.images) {
    image.without_kernels = std::ranges::any_of(original.images, [&](const Image& was) {
      return was.without_kernels && was.kind == image.kind && was.target == image.target;
    });
  }
  const auto both = std::make_shared<std::pair<Module, std::shared_ptr<const Json>>>(
      std::move(original), document);
  module.original = {both, &both->first};
}

// One array of entries for all records.
Json read_entries(Bytes section, const Work& work) {
  constexpr std::uint64_t kLargestRecord = 256 * kMiB;
  Json entries = Json::array();
  while (!section.empty()) {
    const auto stored = codec::zstd_frame_size(section);
    const auto size = codec::zstd_decoded_size(section);
    if (!stored || !size || *size > kLargestRecord) throw InputError("it is corrupt");
    work.will_decode(*size);
    const Buffer text = work.workspace.fill(
        *size, [&](MutableBytes out) { codec::decode_zstd(section.first(*stored), out); });
    Json record = parse_json(text.bytes().text());
    if (record.at("format") == kFormat)
      std::ranges::move(record.at("modules"), std::back_inserter(entries));
    section = section.from(*stored, "a record");
  }
  return entries;
}

}  // namespace

Buffer write_slim_record(const std::vector<Module>& before, const std::vector<Module>& after,
                         Workspace& workspace) {
  const bool any_picked_thinned =
      !std::ranges::equal(before, after, [](const Module& was, const Module& is) {
        return was.role != Role::host_picked || as_built(was).images.size() == is.images.size();
      });
  Json entries = Json::array();
  for (std::size_t index = 0; index < before.size(); ++index) {
    const Module& module = before[index];
    if (module.role == Role::host_picked && !any_picked_thinned) continue;
    entries.push_back({{"now", fingerprint(after[index])}});
    if (as_built(module).images.size() == after[index].images.size()) continue;
    Json images = Json::array();
    for (const Image& image : as_built(module).images) images.push_back(image_json(image));
    entries.back().update({{"images", images},
                           {"content", name_of(module.content)},
                           {"kernels", module.kernel_names},
                           {"defined", module.linkage.defined},
                           {"needed", module.linkage.needed}});
  }
  const std::string text = Json{{"format", kFormat}, {"modules", entries}}.dump(
      -1, ' ', false, Json::error_handler_t::replace);
  return codec::encode_zstd(Bytes(text), 3, false, workspace);
}

void apply_slim_record(Bytes section, std::vector<Module>& modules, const Work& work) {
  try {
    const auto entries = std::make_shared<const Json>(read_entries(section, work));
    std::map<std::string, std::pair<std::vector<const Json*>, std::vector<Module*>>> alike;
    for (const Json& entry : *entries)
      alike[entry.at("now").get<std::string>()].first.push_back(&entry);
    for (Module& module : modules) alike[fingerprint(module)].second.push_back(&module);
    for (const auto& [key, group] : alike) {
      const auto& [recorded, found] = group;
      for (std::size_t index = 0; recorded.size() == found.size() && index < found.size();
           ++index) {
        if (recorded[index]->contains("images")) restore(*recorded[index], entries, *found[index]);
      }
    }
  } catch (const Json::exception&) {
    throw InputError("it is corrupt");
  }
}

}  // namespace gpuship::scan
