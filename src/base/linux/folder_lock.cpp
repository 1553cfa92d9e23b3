#include "base/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>

#include "base/descriptor.h"
#include "base/files.h"

namespace gpuship {

// Each run shares the folders above its own, from the root down, and takes its own alone. So two
// runs meet exactly if one's folder holds the other's, and they cannot wait for each other.
FolderLock::FolderLock(const std::string& folder, const std::function<void()>& on_wait) {
  const std::filesystem::path whole = real_path(folder);
  std::filesystem::path place;
  for (const std::filesystem::path& name : whole) {
    place /= name;
    const int held = open(place.c_str(), O_RDONLY | O_CLOEXEC);
    held_.push_back(std::make_shared<Descriptor>(held));
    const int kind = place == whole ? LOCK_EX : LOCK_SH;
    if (flock(held, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) continue;
    on_wait();
    flock(held, kind);
  }
}

}  // namespace gpuship
