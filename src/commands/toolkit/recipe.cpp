#include "commands/toolkit/recipe.h"

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
#include "base/needed_file.h"
#include "base/text.h"
#include "base/version.h"
#include "commands/toolkit/json_input.h"
#include "formats/codec/digest.h"
#include "source/source.h"

namespace gpuship::toolkit {
namespace {

constexpr unsigned kLockVersion = 1;
constexpr std::size_t kHashDigits = 64;
constexpr std::size_t kKeyDigits = 16;

bool is_plain(std::string_view text, std::string_view more) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_alphanumeric(c) || contains(more, {&c, 1});
  });
}

Recipe parse_lock(const Json& lock) {
  const std::uint64_t version = number_at(lock, "lock");
  if (version != kLockVersion) throw InputError("its format {} is from a later gpuship", version);
  const Json& request = member_at(lock, "request");
  Recipe recipe{{text_at(request, "cuda"), text_at(request, "platform"),
                 texts_at(request, "components"), texts_at(request, "with")},
                text_at(lock, "cuda"),
                {},
                texts_at(lock, "left_out")};
  if (!DottedVersion::parse(recipe.cuda))
    throw InputError("\"{}\" is no CUDA release", recipe.cuda);
  const Json& archives = member_at(lock, "archives");
  if (!archives.is_array() || archives.empty()) throw InputError("it lists no archives");
  for (const Json& each : archives) {
    Archive archive{text_at(each, "product"), text_at(each, "component"), text_at(each, "version"),
                    text_at(each, "path"),    text_at(each, "sha256"),    number_at(each, "bytes")};
    validate(archive);
    recipe.archives.push_back(std::move(archive));
  }
  return recipe;
}

}  // namespace

std::string Recipe::key() const {
  std::string content = cuda.substr(0, cuda.find('.'));
  for (const Archive& archive : archives) {
    content += ' ' + archive.component + archive.sha256;
    // An installer has every component.
    if (archive.product == kOwnFile) content += join(request.components, ",");
  }
  return fmt::format("cuda-{}-{}-v{}-{}", cuda, request.platform, kLayoutVersion,
                     codec::sha256_in_hex(Bytes(content)).substr(0, kKeyDigits));
}

std::uint64_t Recipe::bytes() const {
  std::uint64_t total = 0;
  for (const Archive& archive : archives) total += archive.bytes;
  return total;
}

void validate(Archive& archive) {
  archive.sha256 = lower_case(trim(archive.sha256));
  if (archive.sha256.size() != kHashDigits ||
      archive.sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw InputError("the sha256 of {} is not {} hex digits", archive.component, kHashDigits);
  if (!is_plain(archive.product, "_-") || !is_plain(archive.component, "_-"))
    throw InputError("\"{}/{}\" cannot name a component", archive.product, archive.component);
  if (archive.product == kOwnFile) return;
  if (!is_plain(archive.path, "_-+./") || archive.path.starts_with('/') ||
      contains(archive.path, ".."))
    throw InputError("the path of {}, \"{}\", is no plain one below the mirror", archive.component,
                     archive.path);
}

std::string lock_text(const Recipe& recipe) {
  Json archives = Json::array();
  for (const auto& [product, component, version, path, sha256, bytes] : recipe.archives) {
    archives.push_back({{"product", product},
                        {"component", component},
                        {"version", version},
                        {"path", path},
                        {"sha256", sha256},
                        {"bytes", bytes}});
  }
  const auto& [cuda, platform, components, libraries] = recipe.request;
  const Json lock = {
      {"lock", kLockVersion},
      {"request",
       {{"cuda", cuda}, {"platform", platform}, {"components", components}, {"with", libraries}}},
      {"cuda", recipe.cuda},
      {"archives", archives},
      {"left_out", recipe.left_out}};
  return lock.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Recipe read_lock(const std::string& path) {
  return in_needed_file("lock file", path, [&] {
    return parse_lock(parse_json<Json>(source::read_text(path, kMiB)));
  });
}

}  // namespace gpuship::toolkit
