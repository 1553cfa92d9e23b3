#include "commands/toolkit/assemble.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/new_file.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/tree.h"
#include "commands/toolkit/unpack.h"
#include "compat/catalog/software.h"
#include "formats/codec/digest.h"
#include "source/source.h"

namespace gpuship::toolkit {
namespace {

constexpr unsigned kParallelDownloads = 6;
constexpr std::string_view kListName = ".gpuship-files";

// The files and links of a folder, each with a hash of its content or of where it leads.
using Listing = std::map<std::string, std::string>;

// By their names in a listing.
std::map<std::string, std::string> paths_in(const std::string& folder) {
  std::map<std::string, std::string> paths;
  for (const std::string& path : list_names(folder, true)) {
    const std::string name = path.substr(folder.size() + 1);
    if (name != kListName && name != kLockName && (is_link(path) || !is_folder(path)))
      paths[replace_all(name, "\n", "//")] = path;
  }
  return paths;
}

std::string hash_of(const std::string& path) {
  if (is_link(path))
    return "link-" + codec::sha256_in_hex(Bytes(relative_target(path, resolved_path(path))));
  return is_file(path) ? sha256_of(path) : "special";
}

Listing listing_of(const std::string& folder) {
  Listing listing;
  for (const auto& [name, path] : paths_in(folder)) listing[name] = hash_of(path);
  return listing;
}

// The recipe's key, and the listing as it was.
std::pair<std::string, Listing> recorded_in(const std::string& folder) {
  const std::string path = fmt::format("{}/{}", folder, kListName);
  const std::string text(is_file(path) ? source::read_file(path).bytes().text() : "");
  const std::string key = text.substr(0, text.find('\n'));
  Listing listing;
  for (const std::string_view line : split(std::string_view(text).substr(key.size()), "\n"))
    listing.emplace(line.substr(line.find(' ') + 1), line.substr(0, line.find(' ')));
  return {key, listing};
}

void record(const Recipe& recipe, const Listing& listing, const std::string& folder) {
  std::string text = recipe.key() + "\n";
  for (const auto& [name, hash] : listing) text += fmt::format("{} {}\n", hash, name);
  write_file(fmt::format("{}/{}", folder, kListName), Bytes(text));
  write_file(fmt::format("{}/{}", folder, kLockName), Bytes(lock_text(recipe)));
}

[[noreturn]] void refuse(const std::string& folder, const std::string& name, std::string_view why) {
  throw CommandError("{} has {}, which {}; name a new folder, or remove this one", folder, name,
                     why);
}

void refuse_additions(const std::string& folder) {
  if (!exists(folder)) return;
  if (!is_folder(folder)) throw CommandError("{} is there already, and is no folder", folder);
  const Listing recorded = recorded_in(folder).second;
  for (const auto& [name, path] : paths_in(folder)) {
    if (!recorded.contains(name)) refuse(folder, name, "gpuship did not put there");
  }
}

// Nothing is lost with a file that is as it was made, or as it is about to be.
void refuse_edits(const std::string& folder, Listing fresh) {
  Listing recorded = recorded_in(folder).second;
  for (const auto& [name, hash] : listing_of(folder)) {
    if (hash != recorded[name] && hash != fresh[name])
      refuse(folder, name, "does not match gpuship's record of it");
  }
}

std::uint64_t download(const Recipe& recipe, const Sources& sources, Progress& progress) {
  std::atomic<std::uint64_t> downloaded = 0;
  ThreadPool(kParallelDownloads).for_each(recipe.archives.size(), [&](std::size_t index) {
    const Archive& archive = recipe.archives[index];
    if (archive.product != kOwnFile) {
      if (sources.cache.provide(archive, sources.mirror, progress)) downloaded += archive.bytes;
    } else if (!sources.own_files.contains(archive.sha256)) {
      throw CommandError("the lock file was made from {}; give that same file to --from",
                         archive.path);
    }
  });
  return downloaded;
}

// Beside the folder, under a fixed name, so that the next run clears what a kill leaves.
class Staging {
 public:
  explicit Staging(const std::string& folder)
      : path_(fmt::format("{}.{}.gpuship-part", folder.substr(0, folder.rfind('/') + 1),
                          folder.substr(folder.rfind('/') + 1))),
        turn_(path_ + ".lock") {
    remove_tree(path_);
  }
  ~Staging() {
    try {
      remove_tree(path_);
      remove_file(turn_.path());
    } catch (const CommandError&) {  // NOLINT(bugprone-empty-catch): the next run tries again
    }
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  GrowingFile turn_;
};

}  // namespace

Assembly assemble(const Recipe& recipe, const std::string& folder, const Sources& sources,
                  const Limits& limits, const catalog::Catalog& catalog, Progress& progress) {
  const auto is_current = [&] {
    const auto [key, files] = recorded_in(folder);
    return key == recipe.key() && std::ranges::includes(listing_of(folder), files);
  };
  if (is_current()) {
    write_file(fmt::format("{}/{}", folder, kLockName), Bytes(lock_text(recipe)));
    return {.up_to_date = true};
  }
  refuse_additions(folder);
  Assembly assembly{.downloaded_bytes = download(recipe, sources, progress)};

  const Staging staging(folder);
  if (is_current()) return assembly;
  const catalog::Platform& platform =
      *catalog::parse_platforms({recipe.request.platform}, catalog).front();
  Unpacker unpacker(staging.path(), recipe, platform, limits, catalog);
  for (const Archive& archive : recipe.archives) {
    progress.start_file("unpacking " + std::string(base_name(archive.path)));
    unpacker.unpack(archive, archive.product == kOwnFile ? sources.own_files.at(archive.sha256)
                                                         : sources.cache.path_of(archive));
  }
  unpacker.finish();
  if (!is_folder(staging.path()))
    throw CommandError("these files have nothing of a toolkit in them");
  assembly.left_out = unpacker.left_out();
  const Listing fresh = listing_of(staging.path());
  record(recipe, fresh, staging.path());
  refuse_edits(folder, fresh);
  replace_folder(folder, staging.path());
  return assembly;
}

std::vector<std::string> missing_files(const std::string& folder,
                                       const catalog::Platform& platform) {
  const std::string suffix = platform.windows ? ".exe" : "";
  const auto has = [&](const std::string& path) { return exists(folder + "/" + path); };
  // Without nvcc it was not meant to compile.
  if (!has("bin/nvcc" + suffix)) return {};
  std::vector<std::string> missing = {
      "nvvm/bin/cicc" + suffix, "include/crt/host_config.h", "include/cuda_runtime.h",
      platform.library_folder + (platform.windows ? "/cudart_static.lib" : "/libcudart_static.a")};
  if (!has("include/cccl/nv/target")) missing.emplace_back("include/nv/target");
  std::erase_if(missing, has);
  return missing;
}

}  // namespace gpuship::toolkit
