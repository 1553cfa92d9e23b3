#include "formats/archive/registry_text.h"

#include <re2/re2.h>

#include "base/json_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"

namespace gpuship::archive {
namespace {

std::string checked_digest(std::string_view text) {
  const std::size_t colon = text.find(':');
  std::string digest = codec::digest_named(text.substr(0, colon), text.substr(colon + 1));
  if (digest != text || (!digest.starts_with("sha256:") && !digest.starts_with("sha512:")))
    throw InputError("\"{}\" is no SHA-256 or SHA-512 digest", text);
  return digest;
}

Blob read_descriptor(const nlohmann::json& descriptor) {
  if (!descriptor.at("size").is_number_unsigned()) throw InputError("a size is no count of bytes");
  Blob blob{checked_digest(descriptor.at("digest").get<std::string>()), descriptor.at("size")};
  if (const auto platform = descriptor.find("platform"); platform != descriptor.end())
    blob.platform = platform->value("os", "") + "/" + platform->value("architecture", "");
  return blob;
}

}  // namespace

ImageReference read_image_reference(std::string_view text) {
  static const RE2 form(
      R"((?:((?:[\w-]+(?:\.[\w-]+)+|localhost|\[[[:xdigit:]:]+\])(?::\d+)?|[\w-]+:\d+)/)?)"
      R"(([a-z0-9]+(?:(?:[._/]|__|-+)[a-z0-9]+)*)(?::(\w[\w.-]{0,127}))?(?:@(\w+:\w+))?)");
  ImageReference image;
  if (!RE2::FullMatch(text, form, &image.registry, &image.repository, &image.tag, &image.digest))
    throw InputError(
        "it is not in the form docker://REGISTRY/NAME:TAG, with the name in lower case; a "
        "password goes into `docker login`");
  if (!image.digest.empty()) image.digest = checked_digest(image.digest);
  if (image.tag.empty()) image.tag = "latest";
  image.registry = lower_case(image.registry);
  if (image.registry.empty() || image.registry == "index.docker.io") image.registry = kDockerHub;
  if (image.registry == kDockerHub && !contains(image.repository, "/"))
    image.repository.insert(0, "library/");
  return image;
}

Manifest read_manifest(std::string_view text) {
  const nlohmann::json root = parse_json(text);
  try {
    if (root.contains("fsLayers"))
      throw InputError("it has Docker's schema 1; push the image again with a newer tool");
    Manifest manifest;
    if (root.contains("manifests")) {
      for (const auto& each : root.at("manifests"))
        manifest.manifests.push_back(read_descriptor(each));
      return manifest;
    }
    manifest.config = read_descriptor(root.at("config"));
    for (const auto& layer : root.at("layers")) {
      if (contains(layer.value("mediaType", "tar"), "tar"))
        manifest.layers.push_back(read_descriptor(layer));
    }
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    throw InputError("it is no manifest of an image: {}", cause_of(error));
  }
}

Challenge read_challenge(std::string_view text) {
  static const RE2 scheme(R"(\s*(\w+))");
  static const RE2 parameter(R"re([\s,]*([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))re");
  Challenge challenge;
  re2::StringPiece rest(text);
  RE2::Consume(&rest, scheme, &challenge.scheme);
  challenge.scheme = lower_case(challenge.scheme);
  for (std::string name, quoted, bare; RE2::Consume(&rest, parameter, &name, &quoted, &bare);)
    challenge.parameters[lower_case(name)] = replace_all(quoted, "\\", "") + bare;
  return challenge;
}

}  // namespace gpuship::archive
