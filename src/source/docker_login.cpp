#include "source/docker_login.h"

#include "base/child.h"
#include "base/files.h"
#include "base/json_text.h"
#include "base/process.h"
#include "base/system_libraries.h"
#include "base/text.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

using LoginJson = nlohmann::json;

constexpr std::string_view kHubKey = "https://index.docker.io/v1/";

// The library's messages quote the text, which is secret here.
LoginJson parse_secret(std::string_view text) {
  refuse_deep_json(text);
  LoginJson root = LoginJson::parse(text, nullptr, false);
  if (!root.is_object()) throw InputError("it is no JSON object");
  return root;
}

std::string text_of(const LoginJson& object, const std::string& key) {
  return object.contains(key) && object.at(key).is_string() ? object.at(key).get<std::string>()
                                                            : "";
}

std::optional<DockerLogin> ask_helper(const std::string& helper, const std::string& registry) {
  const std::string program = "docker-credential-" + helper;
  const auto result =
      contains(helper, "/")
          ? std::nullopt
          : run_child({program, "get"}, std::chrono::minutes(1),
                      registry == archive::kDockerHub ? kHubKey : std::string_view(registry));
  // Public images need none, and the registry says so if this one does.
  if (!result || !result->succeeded()) return std::nullopt;
  const LoginJson reply = at_place([&] { return "what " + program + " prints"; },
                                   [&] { return parse_secret(result->output); });
  if (text_of(reply, "Secret").empty()) return std::nullopt;
  return DockerLogin{text_of(reply, "Username"), text_of(reply, "Secret"),
                     text_of(reply, "Username") == "<token>"};
}

// Docker's keys may be URLs, and podman's may name a namespace. The longest that fits counts.
LoginJson entry_for(const LoginJson& auths, const archive::ImageReference& image) {
  const std::string wanted = image.registry + "/" + image.repository + "/";
  LoginJson best;
  std::size_t longest = 0;
  if (!auths.is_object()) return best;
  for (const auto& [written, entry] : auths.items()) {
    std::string_view key = written;
    if (strip_prefix(key, "https://") || strip_prefix(key, "http://"))
      key = key.substr(0, key.find('/'));
    if (key == "index.docker.io" || key == "registry-1.docker.io") key = archive::kDockerHub;
    if (key.size() <= longest || !wanted.starts_with(lower_case(key) + "/")) continue;
    longest = key.size();
    best = entry;
  }
  return best;
}

std::optional<DockerLogin> login_in(const LoginJson& config, const archive::ImageReference& image) {
  const LoginJson helpers = config.value("credHelpers", LoginJson());
  for (const std::string& helper :
       {text_of(helpers, image.registry),
        image.registry == archive::kDockerHub ? text_of(helpers, std::string(kHubKey)) : "",
        text_of(config, "credsStore")}) {
    if (auto login = helper.empty() ? std::nullopt : ask_helper(helper, image.registry))
      return login;
  }
  const LoginJson entry = entry_for(config.value("auths", LoginJson()), image);
  if (!text_of(entry, "identitytoken").empty())
    return DockerLogin{"", text_of(entry, "identitytoken"), true};
  if (!text_of(entry, "password").empty())
    return DockerLogin{text_of(entry, "username"), text_of(entry, "password")};
  if (text_of(entry, "auth").empty()) return std::nullopt;
  const std::string pair = from_base64(trim(text_of(entry, "auth"))).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos)
    throw InputError("the auth for {} is not USER:PASSWORD in base64", image.registry);
  return DockerLogin{pair.substr(0, colon), pair.substr(colon + 1)};
}

std::string in_folder(const char* variable, const std::string& at_home, const std::string& name) {
  const std::string home = home_folder().value_or("");
  return path_variable(variable).value_or(home + at_home) + name;
}

}  // namespace

std::optional<DockerLogin> docker_login(const archive::ImageReference& image) {
  for (const std::string& path :
       {path_variable("REGISTRY_AUTH_FILE").value_or(""),
        in_folder("DOCKER_CONFIG", "/.docker", "/config.json"),
        in_folder("XDG_RUNTIME_DIR", "/.config", "/containers/auth.json"),
        in_folder("XDG_CONFIG_HOME", "/.config", "/containers/auth.json")}) {
    if (!is_file(path)) continue;
    auto login =
        at_place([&] { return path; },
                 [&] {
                   const std::string text = read_text(path, 4 * kMiB);
                   return trim(text).empty() ? std::nullopt : login_in(parse_secret(text), image);
                 });
    if (login) return login;
  }
  return std::nullopt;
}

Access docker_certificates(const std::string& registry) {
  Access access;
  for (const std::string& top : {std::string("/etc/docker"), std::string("/etc/containers"),
                                 in_folder("DOCKER_CONFIG", "/.docker", ""),
                                 in_folder("XDG_CONFIG_HOME", "/.config", "/containers")}) {
    for (const std::string& path : list_names(fmt::format("{}/certs.d/{}", top, registry), false)) {
      if (path.ends_with(".crt")) access.certificates = path;
      if (path.ends_with(".cert")) access.client_certificate = path;
      if (path.ends_with(".key")) access.client_key = path;
    }
  }
  return access;
}

}  // namespace gpuship::source
