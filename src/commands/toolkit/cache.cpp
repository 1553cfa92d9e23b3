#include "commands/toolkit/cache.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/new_file.h"
#include "formats/codec/digest.h"
#include "source/cache.h"
#include "source/source.h"

namespace gpuship::toolkit {

std::string sha256_of(const std::string& path) {
  try {
    return codec::sha256_in_hex(source::read_file(path).bytes());
  } catch (const InputError& error) {
    throw CommandError("{}: {}", path, error.what());
  }
}

Cache::Cache(const std::optional<std::string>& folder) : folder_(source::cache_folder(folder)) {}

std::string Cache::path_of(const Archive& archive) const {
  return folder_ + "/archives/" + archive.sha256;
}

bool Cache::seems_to_have(const Archive& archive) const {
  const auto status = status_of(path_of(archive));
  return status && status->bytes == archive.bytes;
}

bool Cache::provide(const Archive& archive, const Mirror& mirror, Progress& progress) const {
  const std::string path = path_of(archive);
  const auto is_there = [&] { return seems_to_have(archive) && sha256_of(path) == archive.sha256; };
  if (is_there()) return false;
  const GrowingFile part(path + ".part");
  if (is_there()) {
    remove_file(part.path());
    return false;
  }
  if (part.size() > archive.bytes) part.clear();
  progress.expect(archive.bytes - part.size());
  progress.start_file(archive.path);
  // What an earlier run left may be what is wrong.
  for (bool resumed = part.size() > 0;; resumed = false) {
    mirror.fetch(archive.product, archive.path, archive.bytes, part, progress);
    const std::string hash = sha256_of(part.path());
    if (hash == archive.sha256) break;
    part.clear();
    if (resumed) continue;
    remove_file(part.path());
    throw CommandError("{} has the SHA-256 {}, and should have {}",
                       mirror.shown(archive.product, archive.path), hash, archive.sha256);
  }
  part.rename_to(path);
  return true;
}

}  // namespace gpuship::toolkit
