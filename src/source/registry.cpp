#include "source/registry.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "source/docker_login.h"

namespace gpuship::source {
namespace {

constexpr std::uint64_t kLargestManifest = 4 * kMiB;
constexpr std::uint64_t kLargestToken = 64 * kKiB;
constexpr std::size_t kMostDocuments = 64;
constexpr const char* kManifestTypes =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json";

// A 401 from a token server is final.
class TokenServer : public Client {
 public:
  TokenServer(const Network& network, std::function<Access(const Url&)> access, std::string advice)
      : Client(network), access_(std::move(access)), advice_(std::move(advice)) {}

 private:
  Access access_to(const Url& url, const Url& /*first*/) override { return access_(url); }
  std::string how_to_log_in() const override { return advice_; }

  std::function<Access(const Url&)> access_;
  std::string advice_;
};

}  // namespace

Registry::Registry(archive::ImageReference image, const Network& network, const Cache& cache)
    : Client(network),
      reference_(std::move(image)),
      cache_(cache),
      own_access_(docker_certificates(reference_.registry)),
      root_(parse_url(fmt::format("https://{}/v2/", reference_.registry == archive::kDockerHub
                                                        ? "registry-1.docker.io"
                                                        : reference_.registry))) {}

// A registry on this machine may speak either, and is asked without credentials.
Url Registry::url_of(const std::string& path) {
  std::call_once(found_scheme_, [&] {
    if (!root_.is_loopback() || network().is_offline) return;
    const Url plain = parse_url(fmt::format("http://{}/v2/", reference_.registry));
    const Transfer reply =
        download({.url = plain, .access = [&](const Url& url) { return access_to(url, plain); }},
                 [](std::string_view /*body*/) { return false; });
    if (reply.status != 0 && reply.status != 400 && !reply.url.is_https) root_ = plain;
  });
  return root_.resolve(reference_.repository + "/" + path);
}

Access Registry::access_to(const Url& url, const Url& /*first*/) {
  if (!url.is_https && !(url.is_loopback() && root_.is_loopback()))
    throw InputError("the registry leads to {}, and plain HTTP is for loopback only", url.shown());
  Access access = url.host == root_.host ? own_access_ : Access();
  if (url.is_loopback()) access.proxy = "";
  const std::scoped_lock lock(mutex_);
  if (url.is_at(root_)) access.authorization = authorization_;
  return access;
}

std::string Registry::how_to_log_in() const {
  return fmt::format("check the name, and if the image is private, run `docker login {}`",
                     reference_.registry);
}

std::string Registry::token_for(const archive::Challenge& challenge) {
  auto parameters = challenge.parameters;
  Request request{at_place([] { return "the registry's token server"; },
                           [&] { return parse_url(parameters["realm"]); })};
  const Url realm = request.url;
  // The registry chooses it, and must not reach into this network through us.
  if (realm.is_private() && realm.host != root_.host &&
      !(realm.is_loopback() && root_.is_loopback()))
    throw InputError("the registry names {} for its tokens, which is a private address",
                     realm.host);
  const std::optional<DockerLogin> login = docker_login(reference_);
  const std::string query =
      fmt::format("service={}&scope={}", percent_encoded(parameters["service"]),
                  percent_encoded("repository:" + reference_.repository + ":pull"));
  if (login && login->is_refresh_token) {
    request.form = fmt::format("{}&grant_type=refresh_token&client_id=gpuship&refresh_token={}",
                               query, percent_encoded(login->secret));
  } else {
    request.url = realm.resolve(realm.text + (contains(realm.text, "?") ? "&" : "?") + query);
    if (login) request.url.authorization = basic_authorization(login->user, login->secret);
  }
  const auto anonymous = [&](const Url& url) {
    Access access = access_to(url, realm);
    access.authorization.clear();
    return access;
  };
  const auto [reply, body] =
      TokenServer(network(), anonymous, how_to_log_in()).get(request, kLargestToken);
  if (reply.outcome != Transfer::Outcome::whole)
    throw InputError("{} gives no token: {}; {}", realm.shown(), reply.cause, how_to_log_in());
  refuse_deep_json(body.bytes().text());
  const nlohmann::json answer = nlohmann::json::parse(body.bytes().text(), nullptr, false);
  for (const char* key : {"token", "access_token"}) {
    if (answer.contains(key) && answer.at(key).is_string() &&
        !answer.at(key).get<std::string>().empty())
      return answer.at(key);
  }
  throw InputError("{} gives no token", realm.shown());
}

bool Registry::log_in(const Transfer& refusal) {
  // A host that the registry redirected to has no claim on the login.
  if (!refusal.url.is_at(root_)) return false;
  const archive::Challenge challenge = archive::read_challenge(refusal.header("www-authenticate"));
  std::string fresh;
  if (challenge.scheme == "bearer") {
    fresh = "Bearer " + token_for(challenge);
  } else if (const auto login =
                 challenge.scheme == "basic" ? docker_login(reference_) : std::nullopt) {
    fresh = basic_authorization(login->user, login->secret);
  }
  const std::scoped_lock lock(mutex_);
  authorization_ = fresh;
  return fresh != refusal.authorization || challenge.scheme == "bearer";
}

// What a digest names never changes. What a tag names is kept only for --offline.
std::string Registry::document(const std::string& path, const std::string& digest) {
  const std::string key =
      "document 1 " +
      (digest.empty() ? fmt::format("{}/{}/{}", reference_.registry, reference_.repository, path)
                      : digest);
  if (const auto kept = !digest.empty() || network().is_offline ? cache_.find(key) : std::nullopt)
    return std::string(kept->bytes().text());
  const Url url = url_of(path);
  const auto [reply, body] = get({.url = url, .headers = {kManifestTypes}}, kLargestManifest);
  if (reply.outcome != Transfer::Outcome::whole)
    throw InputError("cannot fetch {}: {}; {}", url.shown(), reply.cause, how_to_log_in());
  const std::string stated = digest.empty() ? reply.header("docker-content-digest") : digest;
  const bool is_checkable = stated.starts_with("sha256:") || stated.starts_with("sha512:");
  // A signed manifest of schema 1 has the digest of another text, and is refused later.
  if (is_checkable && !codec::has_digest(body.bytes(), stated) &&
      !(digest.empty() && contains(body.bytes().text(), "\"fsLayers\"")))
    throw InputError("{} does not have the digest {}", url.shown(), stated);
  if (path.starts_with("manifests/"))
    at_place([&] { return url.shown(); },
             [&, &text = body] { archive::read_manifest(text.bytes().text()); });
  cache_.keep(key, Splice(body));
  return std::string(body.bytes().text());
}

// NOLINTNEXTLINE(misc-no-recursion): the documents are counted
void Registry::add(const std::string& digest, const std::string& text, const std::string& platform,
                   RemoteImage& image) {
  if (!image.documents.emplace(digest, text).second) return;
  if (image.documents.size() > kMostDocuments)
    throw InputError("it has more than the limit of {} manifests", kMostDocuments);
  const archive::Manifest manifest = archive::read_manifest(text);
  std::vector<std::string> others;
  bool has_any = manifest.config.has_value();
  for (const archive::Blob& each : manifest.manifests) {
    const bool can_have_gpu = each.platform == "linux/amd64" || each.platform == "linux/arm64";
    if (each.platform.empty() || (platform.empty() ? can_have_gpu : each.platform == platform)) {
      add(each.digest, document("manifests/" + each.digest, each.digest), platform, image);
      has_any = true;
    } else if (each.platform != "unknown/unknown") {
      add_once(others, each.platform);
    }
  }
  if (!has_any)
    throw InputError("it has no image for {}{}",
                     platform.empty() ? "linux/amd64 or linux/arm64" : platform,
                     others.empty() ? "" : ", but only for " + in_words(others));
  if (!manifest.config) return;
  image.documents[manifest.config->digest] =
      document("blobs/" + manifest.config->digest, manifest.config->digest);
  for (const archive::Blob& layer : manifest.layers) {
    if (std::ranges::count(image.layers, layer.digest, &RemoteFile::digest) > 0) continue;
    image.layers.push_back({.name = "layer",
                            .client = this,
                            .url = url_of("blobs/" + layer.digest),
                            .digest = layer.digest,
                            .bytes = layer.bytes});
  }
}

RemoteImage Registry::image(const std::string& platform) {
  const std::string& named = reference_.digest;
  const std::string text = document("manifests/" + (named.empty() ? reference_.tag : named), named);
  RemoteImage image{named.empty() ? "sha256:" + codec::sha256_in_hex(Bytes(text)) : named};
  add(image.digest, text, platform, image);
  return image;
}

}  // namespace gpuship::source
