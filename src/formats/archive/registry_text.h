#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What is said to and by a registry of images, after the OCI distribution specification. All of it
// throws InputError.
namespace gpuship::archive {

inline constexpr std::string_view kDockerHub = "docker.io";

struct ImageReference {
  std::string registry;  // with its port
  std::string repository;
  std::string tag;
  std::string digest;  // which outranks the tag
};

// "nvidia/cuda:12.8.0-base", "localhost:5000/app@sha256:...".
ImageReference read_image_reference(std::string_view text);

struct Blob {
  std::string digest;
  std::uint64_t bytes = 0;
  std::string platform;  // of a manifest in an index: "linux/arm64"
};

// An index has only `manifests`, and an image only the others.
struct Manifest {
  std::vector<Blob> manifests;
  std::optional<Blob> config;
  std::vector<Blob> layers;  // those that are tars
};

Manifest read_manifest(std::string_view text);

// The value of WWW-Authenticate.
struct Challenge {
  std::string scheme;  // in lower case
  std::map<std::string, std::string> parameters;
};

Challenge read_challenge(std::string_view text);

}  // namespace gpuship::archive
