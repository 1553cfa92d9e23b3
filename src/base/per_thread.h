#pragma once

#include <deque>
#include <mutex>

namespace gpuship {

// In place of a thread_local with a destructor, which MinGW runs after it has freed the object.
// Each type has one value for each thread, which lives until the process ends.
template <typename Value>
Value& per_thread() {
  thread_local Value* own = nullptr;
  if (own == nullptr) {
    static std::mutex mutex;
    static std::deque<Value> all;
    const std::scoped_lock lock(mutex);
    own = &all.emplace_back();
  }
  return *own;
}

}  // namespace gpuship
