#pragma once

#include <condition_variable>
#include <mutex>

namespace gpuship {

// For std::scoped_lock. A thread can sleep forever in GCC 12's std::counting_semaphore (bug
// 104928).
class Semaphore {
 public:
  explicit Semaphore(unsigned count) : count_(count) {}

  void lock() {
    std::unique_lock held(mutex_);
    released_.wait(held, [this] { return count_ > 0; });
    --count_;
  }

  void unlock() {
    const std::scoped_lock held(mutex_);
    ++count_;
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  unsigned count_;
};

}  // namespace gpuship
