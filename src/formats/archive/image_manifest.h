#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"

// The manifests of container images: `docker save` archives and OCI image layouts.
namespace gpuship::archive {

struct ContainerImage {
  std::string platform;                  // "linux/arm64"
  std::string name;                      // its tag, if it has one
  std::vector<std::string> layers;       // paths from the image's root, the lowest first
  std::vector<std::string> diff_ids;     // the digest of each as a plain tar, if it is given
  std::vector<std::string> environment;  // "NAME=value"
  std::string config;                    // its path
  std::string manifest;                  // its path, in an OCI layout
  std::string label;                     // tells it from the others at its root, if there are any
};

// The text of a file, by its path from the image's root.
using ReadDocument = std::function<std::optional<std::string_view>(const std::string&)>;

// True for the names and the start that a manifest, index or configuration can have.
bool could_be_image_document(std::string_view path, std::string_view start);

// The digest that a file's name starts with, in hex, or nothing.
std::string_view digest_in_name(std::string_view path);

// Where an OCI layout has the blob with that digest.
std::string blob_path(std::string_view digest);

// The images whose root this is; none if it is no such root. Throws InputError.
std::vector<ContainerImage> read_image_manifests(const ReadDocument& read);

// By their paths from that root.
using ImageFiles = std::map<std::string, Buffer>;
std::vector<ContainerImage> read_image_manifests(const ImageFiles& files);

}  // namespace gpuship::archive
