#include "base/folder_lock.h"

#include "base/windows/win32.h"

namespace gpuship {

FolderLock::FolderLock(const std::string& /*folder*/, const std::function<void()>& on_wait) {
  HANDLE mutex = CreateMutexW(nullptr, FALSE, LR"(Global\gpuship-changes-files)");
  if (mutex == nullptr) return;
  if (WaitForSingleObject(mutex, 0) == WAIT_TIMEOUT) {
    on_wait();
    WaitForSingleObject(mutex, INFINITE);
  }
  held_.emplace_back(mutex, [](HANDLE held) {
    ReleaseMutex(held);
    CloseHandle(held);
  });
}

}  // namespace gpuship
