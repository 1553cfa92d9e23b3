#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace gpuship {

// Keeps other runs from changing a folder, or anything above or below it. It needs no lock file,
// so a kill leaves nothing behind. Windows cannot lock a folder, so there all such runs take turns.
class FolderLock {
 public:
  // Waits for its turn, and calls `on_wait` first if it has to.
  FolderLock(const std::string& folder, const std::function<void()>& on_wait);

 private:
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace gpuship
