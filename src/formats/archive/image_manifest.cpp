#include "formats/archive/image_manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/json_text.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::archive {
namespace {

using Json = nlohmann::json;

constexpr int kDeepestIndex = 32;

Json parse(std::string_view text, std::string_view path) {
  return at_place([&] { return fmt::format("the image's {}", path); },
                  [&] { return parse_json(text); });
}

Json required(const ReadDocument& read, const std::string& path) {
  const auto text = read(path);
  Json document = text ? parse(*text, path) : Json();
  if (!document.is_object())
    throw InputError("the image's {} is missing or is no JSON object", path);
  return document;
}

// Writers in Go give null for an empty list or object.
Json member_of(const Json& object, const char* key, const Json& otherwise) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? otherwise : *found;
}

void apply_config(const Json& config, ContainerImage& image) {
  const std::string variant = config.value("variant", "");
  image.platform =
      fmt::format("{}/{}{}", config.value("os", "linux"), config.value("architecture", "unknown"),
                  variant.empty() ? "" : "/" + variant);
  const auto strings = [&](const char* outer, const char* inner) {
    return member_of(member_of(config, outer, Json::object()), inner, Json::array())
        .get<std::vector<std::string>>();
  };
  image.diff_ids = strings("rootfs", "diff_ids");
  image.environment = strings("config", "Env");
}

std::string path_of_blob(const Json& descriptor) {
  return blob_path(descriptor.at("digest").get<std::string>());
}

class OciWalk {
 public:
  explicit OciWalk(const ReadDocument& read) : read_(read) {}

  void add_index(const Json& index, const std::string& name, int depth) {
    if (depth > kDeepestIndex) throw InputError("the image's indexes nest too deeply");
    for (const Json& descriptor : member_of(index, "manifests", Json::array())) {
      const std::string path = path_of_blob(descriptor);
      // A saved image keeps the index of all platforms, but only those that were pulled.
      if (!seen_.insert(path).second || (depth > 0 && !read_(path))) continue;
      const std::string tag = member_of(descriptor, "annotations", Json::object())
                                  .value("org.opencontainers.image.ref.name", name);
      const Json manifest = required(read_, path);
      if (manifest.contains("manifests")) {
        add_index(manifest, tag, depth + 1);
      } else {
        add_manifest(manifest, {.name = tag, .manifest = path});
      }
    }
  }

  std::vector<ContainerImage> images;

 private:
  void add_manifest(const Json& manifest, ContainerImage image) {
    for (const Json& layer : member_of(manifest, "layers", Json::array())) {
      // Signatures and attestations are stored as images too, with layers that are no tars.
      if (contains(layer.value("mediaType", "tar"), "tar"))
        image.layers.push_back(path_of_blob(layer));
    }
    if (image.layers.empty()) return;
    image.config = path_of_blob(manifest.at("config"));
    apply_config(required(read_, image.config), image);
    images.push_back(std::move(image));
  }

  const ReadDocument& read_;
  std::set<std::string> seen_;
};

std::vector<ContainerImage> docker_images(const Json& manifest, const ReadDocument& read) {
  std::vector<ContainerImage> images;
  for (const Json& entry : manifest) {
    ContainerImage& image = images.emplace_back();
    image.layers = entry.at("Layers").get<std::vector<std::string>>();
    image.config = entry.value("Config", "");
    const Json config = parse(read(image.config).value_or("{}"), "configuration");
    apply_config(config.is_object() ? config : Json::object(), image);
    const Json tags = entry.value("RepoTags", Json());
    if (tags.is_array() && !tags.empty()) image.name = tags.front().get<std::string>();
  }
  return images;
}

std::vector<ContainerImage> labelled(std::vector<ContainerImage> images) {
  if (images.size() < 2) return images;
  std::set<std::string> labels;
  for (ContainerImage& image : images) {
    image.label = image.platform;
    if (std::ranges::count(images, image.platform, &ContainerImage::platform) > 1)
      image.label.insert(0, image.name + "@");
    while (!labels.insert(image.label).second) image.label += "+";
  }
  return images;
}

}  // namespace

std::string blob_path(std::string_view digest) {
  return "blobs/" + replace_all(digest, ":", "/");
}

bool could_be_image_document(std::string_view path, std::string_view start) {
  const std::string_view name = base_name(path);
  if (name == "manifest.json" || name == "index.json" || name == "oci-layout") return true;
  constexpr std::size_t kDigestLength = 64;
  return trim(start).starts_with('{') &&
         (contains(path, "blobs/") || (name.ends_with(".json") && name.size() > kDigestLength) ||
          name.starts_with("sha256:") || name == "config.json");
}

std::string_view digest_in_name(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789abcdef"));
  return digits.size() == 64 || digits.size() == 128 ? digits : "";
}

std::vector<ContainerImage> read_image_manifests(const ReadDocument& read) {
  try {
    if (read("oci-layout")) {
      OciWalk walk(read);
      walk.add_index(required(read, "index.json"), "", 0);
      if (!walk.images.empty()) return labelled(std::move(walk.images));
      // Docker 25.0 leaves the index empty for an image without a tag, and has its own manifest
      // too.
      if (!read("manifest.json")) throw InputError("the OCI layout holds no image with layers");
    }
    // Much else is called manifest.json.
    const std::string_view text = read("manifest.json").value_or("");
    if (!contains(text, "\"Layers\"") || !contains(text, "\"Config\"")) return {};
    const Json manifest = parse(text, "manifest.json");
    return manifest.is_array() ? labelled(docker_images(manifest, read))
                               : std::vector<ContainerImage>();
  } catch (const Json::exception& error) {
    throw InputError("the image's manifest is malformed: {}", cause_of(error));
  }
}

std::vector<ContainerImage> read_image_manifests(const ImageFiles& files) {
  return read_image_manifests([&](const std::string& path) {
    const auto found = files.find(normal_path(path));
    return found == files.end() ? std::nullopt : std::optional(found->second.bytes().text());
  });
}

}  // namespace gpuship::archive
