#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuship {

// Runs loops on several threads. Loops may nest: the caller works on its own loop, and idle
// threads help with the newest one, so no thread waits for work that nobody has started.
class ThreadPool {
 public:
  // `jobs` counts the calling thread; 0 means one for each core this process may use.
  explicit ThreadPool(unsigned jobs);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Calls `body` for each index below `count`. If calls throw, the exception of the lowest index
  // is rethrown, so that the error does not depend on the number of threads.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& body);

  unsigned jobs() const { return static_cast<unsigned>(threads_.size()) + 1; }

 private:
  struct Loop;

  void serve();
  Loop* open_loop(std::size_t first_serial) const;
  void run_one(Loop& loop, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> loops_;
  std::size_t next_serial_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gpuship
