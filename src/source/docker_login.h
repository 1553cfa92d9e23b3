#pragma once

#include <optional>
#include <string>

#include "formats/archive/registry_text.h"
#include "source/download.h"

// What `docker login` and `podman login` left on this machine. All of it throws InputError.
namespace gpuship::source {

struct DockerLogin {
  std::string user;
  std::string secret;
  bool is_refresh_token = false;
};

// It may run a credential helper.
std::optional<DockerLogin> docker_login(const archive::ImageReference& image);

// From the registry's folder in certs.d.
Access docker_certificates(const std::string& registry);

}  // namespace gpuship::source
