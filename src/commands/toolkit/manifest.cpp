#include "commands/toolkit/manifest.h"

#include <algorithm>

#include "base/unicode.h"
#include "commands/toolkit/json_input.h"

namespace gpuship::toolkit {
namespace {

void read_component(const Archive& model, const Json& component,
                    std::map<std::string, Archive>& entries) {
  const auto add = [&](const std::string& key, const Json& entry) {
    at_place([&] { return model.component + ", " + key; },
             [&] {
               Archive archive = model;
               archive.path = text_at(entry, "relative_path");
               archive.sha256 = text_at(entry, "sha256");
               archive.bytes = number_at(entry, "size");
               validate(archive);
               entries[key] = std::move(archive);
             });
  };
  for (const auto& [platform, entry] : component.items()) {
    if (!entry.is_object()) continue;
    // A product may change its shape from one release to the next.
    if (!std::ranges::all_of(entry, &Json::is_object)) {
      add(lower_case(platform), entry);
      continue;
    }
    for (const auto& [variant, inner] : entry.items())
      add(lower_case(fmt::format("{} {}", platform, variant)), inner);
  }
}

}  // namespace

Manifest::Manifest(const std::string& product, std::string_view text) {
  const Json manifest = parse_json<Json>(decode_saved_text(Bytes(text)));
  if (!manifest.is_object()) throw InputError("it is no JSON object");
  for (const auto& [key, component] : manifest.items()) {
    if (!component.is_object()) continue;
    const std::string name = lower_case(trim(key));
    const std::string version = component.contains("version") ? text_at(component, "version") : "";
    read_component({product, name, version}, component, entries_[name]);
  }
  if (entries_.empty()) throw InputError("it lists no component");
}

std::vector<std::string> Manifest::components() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entries] : entries_) names.push_back(name);
  return names;
}

const Archive* Manifest::find(const std::string& component, const std::string& platform,
                              unsigned cuda) const {
  if (!has(component)) return nullptr;
  const std::map<std::string, Archive>& entries = entries_.at(component);
  const std::string system = platform.substr(0, platform.find('-'));
  for (const std::string& each : {platform, system + "-all", std::string("source")}) {
    for (const std::string& key : {fmt::format("{} cuda{}", each, cuda), each}) {
      if (const auto found = entries.find(key); found != entries.end()) return &found->second;
    }
  }
  return nullptr;
}

bool Manifest::has(const std::string& component, const std::string& platform) const {
  return has(component) && std::ranges::any_of(entries_.at(component), [&](const auto& entry) {
           return entry.first == platform || entry.first.starts_with(platform + ' ');
         });
}

}  // namespace gpuship::toolkit
