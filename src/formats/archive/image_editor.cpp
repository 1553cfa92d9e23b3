#include "formats/archive/image_editor.h"

#include <algorithm>
#include <set>

#include "base/json_text.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/codec/digest.h"

namespace gpuship::archive {
namespace {

using Document = nlohmann::ordered_json;

constexpr std::string_view kSha256 = "sha256:";

Document read_document(const std::string& name, const std::map<std::string, Buffer>& files) {
  if (!files.contains(name)) throw InputError("the image's {} is missing", name);
  return parse_json<Document>(files.at(name).bytes().text());
}

std::string path_in(const Document& descriptor) {
  return blob_path(descriptor.at("digest").get<std::string>());
}

std::string add_blob(const Buffer& blob, ImageFiles& files) {
  std::string path = "blobs/sha256/" + codec::sha256_in_hex(blob.bytes());
  files[path] = blob;
  return path;
}

void point_at(const std::string& path, const ImageFiles& files, Document& descriptor) {
  descriptor["digest"] = fmt::format("{}{}", kSha256, base_name(path));
  descriptor["size"] = files.at(path).bytes().size();
  descriptor.erase("data");
  descriptor.erase("urls");
}

class LayerReplacer {
 public:
  explicit LayerReplacer(ImageFiles& files) : files_(files) {}

  void add(const ImageChange& change) {
    const ContainerImage& image = change.image;
    std::vector<std::string> layers = image.layers;
    for (const auto& [place, layer] : change.layers) {
      superseded_.insert(layers[place]);
      layers[place] = add_in_place_of(layers[place], layer.blob);
    }
    const std::string config = change.layers.empty() ? image.config : new_config(change);
    used_.insert(layers.begin(), layers.end());
    used_.insert(config);
    if (!change.layers.empty() && !image.manifest.empty())
      renamed_[image.manifest] = new_manifest(image, config, layers);
    entries_.push_back({&image, config, std::move(layers)});
  }

  void finish() {
    if (files_.contains("index.json")) {
      Document index = read_document("index.json", files_);
      if (revise_index(index)) files_["index.json"] = Buffer::holding(index.dump());
    }
    if (files_.contains("manifest.json")) revise_docker_manifest();
    for (const auto& [old, fresh] : renamed_) superseded_.insert(old);
    for (const std::string& path : superseded_) {
      if (!used_.contains(path)) files_.erase(path);
    }
  }

 private:
  struct Entry {
    const ContainerImage* image = nullptr;
    std::string config;
    std::vector<std::string> layers;
  };

  // Outside an OCI layout any name will do, and readers expect the old one's form.
  std::string add_in_place_of(const std::string& old, const Buffer& blob) {
    if (old.starts_with("blobs/")) return add_blob(blob, files_);
    const std::size_t suffix = base_name(old).find('.');
    std::string path = fmt::format(
        "{}{}{}", old.starts_with(kSha256) ? kSha256 : "", codec::sha256_in_hex(blob.bytes()),
        suffix == std::string_view::npos ? "" : base_name(old).substr(suffix));
    files_[path] = blob;
    return path;
  }

  std::string new_config(const ImageChange& change) {
    const ContainerImage& image = change.image;
    if (image.diff_ids.size() != image.layers.size()) return image.config;
    Document config = read_document(image.config, files_);
    for (const auto& [place, layer] : change.layers)
      config["rootfs"]["diff_ids"][place] = layer.diff_id;
    superseded_.insert(image.config);
    return add_in_place_of(image.config, Buffer::holding(config.dump()));
  }

  std::string new_manifest(const ContainerImage& image, const std::string& config,
                           const std::vector<std::string>& layers) {
    Document manifest = read_document(image.manifest, files_);
    if (config != image.config) point_at(config, files_, manifest["config"]);
    std::size_t place = 0;
    for (Document& descriptor : manifest["layers"]) {
      if (place == layers.size() || path_in(descriptor) != image.layers[place]) continue;
      if (layers[place] != image.layers[place]) {
        point_at(layers[place], files_, descriptor);
        // They describe the old bytes, as eStargz and zstd:chunked do for a partial pull.
        descriptor.erase("annotations");
      }
      ++place;
    }
    return add_blob(Buffer::holding(manifest.dump()), files_);
  }

  bool attests_the_old(const Document& descriptor) const {
    const std::string subject = descriptor.value("annotations", Document::object())
                                    .value("vnd.docker.reference.digest", "");
    return !subject.empty() && renamed_.contains(blob_path(subject));
  }

  // NOLINTNEXTLINE(misc-no-recursion): reading the images has bounded the depth
  bool revise_index(Document& index) {
    if (!index.contains("manifests") || !index["manifests"].is_array()) return false;
    bool changed = false;
    Document kept = Document::array();
    for (Document& descriptor : index["manifests"]) {
      const std::string path = path_in(descriptor);
      // A platform that was not pulled would stay as large as it was.
      if (!files_.contains(path) || attests_the_old(descriptor)) continue;
      if (Document inner = read_document(path, files_);
          seen_.insert(path).second && revise_index(inner))
        renamed_[path] = add_blob(Buffer::holding(inner.dump()), files_);
      if (renamed_.contains(path)) {
        point_at(renamed_[path], files_, descriptor);
        changed = true;
      }
      kept.push_back(descriptor);
    }
    if (changed) index["manifests"] = std::move(kept);
    return changed;
  }

  void revise_docker_manifest() {
    Document manifest = read_document("manifest.json", files_);
    for (Document& listed : manifest) {
      const auto entry = std::ranges::find(entries_, listed.value("Config", ""),
                                           [](const Entry& each) { return each.image->config; });
      if (entry == entries_.end()) continue;
      if (entry->layers != entry->image->layers) listed.erase("LayerSources");
      listed["Config"] = entry->config;
      listed["Layers"] = entry->layers;
    }
    files_["manifest.json"] = Buffer::holding(manifest.dump());
  }

  ImageFiles& files_;
  std::vector<Entry> entries_;
  std::map<std::string, std::string> renamed_;  // manifests and indexes
  std::set<std::string> seen_;
  std::set<std::string> superseded_;
  std::set<std::string> used_;
};

// The two formats differ in these names alone, and umoci knows only OCI's.
void use_oci_type(Document& document) {
  static const std::map<std::string_view, std::string_view> types = {
      {"distribution.manifest.list.v2+json", "index.v1+json"},
      {"distribution.manifest.v2+json", "manifest.v1+json"},
      {"container.image.v1+json", "config.v1+json"},
      {"image.rootfs.diff.tar.gzip", "layer.v1.tar+gzip"},
      {"image.rootfs.diff.tar", "layer.v1.tar"}};
  const std::string type = document.value("mediaType", "");
  std::string_view name = type;
  if (strip_prefix(name, "application/vnd.docker.") && types.contains(name))
    document["mediaType"] = fmt::format("application/vnd.oci.image.{}", types.at(name));
}

// NOLINTNEXTLINE(misc-no-recursion): the registry's documents were counted
void add_to_layout(Document& descriptor, const std::map<std::string, Buffer>& blobs,
                   ImageFiles& files) {
  const auto digest = descriptor.at("digest").get<std::string>();
  const Document old = read_document(digest, blobs);
  Document document = old;
  use_oci_type(document);
  const bool is_index = document.contains("manifests");
  Document kept = Document::array();
  for (Document& each : document[is_index ? "manifests" : "layers"]) {
    const auto blob = blobs.find(each.at("digest").get<std::string>());
    if (blob == blobs.end()) continue;
    use_oci_type(each);
    if (is_index) add_to_layout(each, blobs, files);
    if (!is_index) files[path_in(each)] = blob->second;
    kept.push_back(each);
  }
  document[is_index ? "manifests" : "layers"] = std::move(kept);
  if (!is_index) {
    use_oci_type(document["config"]);
    files[path_in(document["config"])] =
        blobs.at(document["config"].at("digest").get<std::string>());
  }
  descriptor["mediaType"] =
      fmt::format("application/vnd.oci.image.{}.v1+json", is_index ? "index" : "manifest");
  point_at(add_blob(document == old ? blobs.at(digest) : Buffer::holding(document.dump()), files),
           files, descriptor);
}

template <typename Work>
auto on_manifests(const Work& work) {
  try {
    return work();
  } catch (const Document::exception& error) {
    throw InputError("the image's manifest is malformed: {}", cause_of(error));
  }
}

}  // namespace

void replace_layers(const std::vector<ImageChange>& changes, ImageFiles& files) {
  on_manifests([&] {
    LayerReplacer replacer(files);
    for (const ImageChange& change : changes) replacer.add(change);
    replacer.finish();
  });
}

ImageFiles layout_of(const ImageReference& reference, const std::string& digest,
                     const std::map<std::string, Buffer>& blobs) {
  return on_manifests([&] {
    ImageFiles files = {{"oci-layout", Buffer::holding(R"({"imageLayoutVersion":"1.0.0"})")}};
    Document descriptor = {{"digest", digest}};
    add_to_layout(descriptor, blobs, files);
    const std::string tag = reference.tag.empty() ? "latest" : reference.tag;
    const std::string name = fmt::format("{}/{}:{}", reference.registry, reference.repository, tag);
    descriptor["annotations"] = {{"io.containerd.image.name", name},
                                 {"org.opencontainers.image.ref.name", tag}};
    files["index.json"] = Buffer::holding(
        Document{{"schemaVersion", 2}, {"manifests", Document::array({descriptor})}}.dump());
    const std::vector<ContainerImage> images = read_image_manifests(files);
    if (images.size() == 1) {
      const Document entry = {{"Config", images.front().config},
                              {"RepoTags", Document::array({name})},
                              {"Layers", images.front().layers}};
      files["manifest.json"] = Buffer::holding(Document::array({entry}).dump());
    }
    return files;
  });
}

}  // namespace gpuship::archive
