// An entry is a file named by the SHA-256 of its key. It starts with the SHA-256 of the key and the
// content together.
#include "source/cache.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/new_file.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/temporary_name.h"
#include "formats/codec/digest.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

std::string seal_of(std::string_view key, const Splice& content) {
  codec::Hasher hasher("");
  hasher.add(Bytes(key));
  content.for_each([&](Bytes bytes, std::uint64_t /*length*/) { hasher.add(bytes); });
  return hasher.finish();
}

// The folder may be one that has others' files too.
bool is_named_by_us(std::string_view path) {
  const std::string_view name = base_name(path);
  return !codec::digest_named("sha256", name.substr(0, name.find(".part"))).empty();
}

}  // namespace

std::string cache_folder(const std::optional<std::string>& named) {
  if (named == "") throw CommandError("--cache needs the name of a folder");
  if (named) return *named;
  if (const auto folder = path_variable("XDG_CACHE_HOME")) return *folder + "/gpuship";
  const char* variable = kOnWindows ? "LOCALAPPDATA" : "HOME";
  if (const auto folder = path_variable(variable))
    return *folder + (kOnWindows ? "/gpuship/cache" : "/.cache/gpuship");
  throw CommandError("{} is not set; name a folder for downloads with --cache", variable);
}

Cache::Cache(const std::optional<std::string>& folder, std::uint64_t most_bytes, Notice say)
    : folder_(cache_folder(folder) + "/listings"),
      is_default_(!folder),
      most_bytes_(most_bytes),
      say_(std::move(say)) {}

Cache::~Cache() {
  if (!has_grown_) return;
  remove_abandoned_temporaries(folder_, false);
  std::vector<std::pair<FileStatus, std::string>> entries;
  for (std::string& path : list_names(folder_, false)) {
    if (const auto status = status_of(path); status && is_named_by_us(path))
      entries.emplace_back(*status, std::move(path));
  }
  // A download that was left half done can be larger than all listings together.
  std::ranges::sort(entries, std::greater(), [](const auto& entry) {
    return std::pair(!entry.second.ends_with(".part"), entry.first.modified);
  });
  std::uint64_t total = 0;
  for (const auto& [status, path] : entries) {
    total += status.bytes;
    if (total > most_bytes_ || status.bytes == 0) remove_unless_held(path);
  }
}

std::string Cache::path_of(std::string_view key) const {
  return folder_ + "/" + codec::sha256_in_hex(Bytes(key));
}

// Listings have the source of private packages, and the variables of images.
void Cache::before_writing() const {
  has_grown_ = true;
  if (is_default_) make_private_folder(folder_);
}

bool Cache::has(std::string_view key) const {
  return is_file(path_of(key));
}

std::optional<Buffer> Cache::find(std::string_view key) const {
  static const std::size_t seal_bytes = seal_of("", {}).size();
  try {
    const Buffer file = read_file(path_of(key));
    Buffer content = file.part(file.bytes().from(seal_bytes, "an entry").rebased());
    if (!file.bytes().starts_with(seal_of(key, Splice(content)))) return std::nullopt;
    touch_file(path_of(key));
    return content;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void Cache::keep(std::string_view key, const Splice& content) const {
  before_writing();
  Splice entry;
  entry.add_copy(seal_of(key, content));
  entry.add(content);
  try {
    NewFile(path_of(key), entry).commit();
  } catch (const CommandError& error) {
    if (!has_complained_.exchange(true))
      say_(fmt::format("the cache is not kept up: {}", error.what()));
  }
}

std::string Cache::path_of_part(std::string_view key) const {
  before_writing();
  return path_of(key) + ".part";
}

}  // namespace gpuship::source
