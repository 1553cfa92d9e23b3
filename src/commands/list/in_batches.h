#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "output/page.h"

namespace gpuship::list {

// Renders items on all threads and writes them in order. A listing of kernels can run to hundreds
// of megabytes, so only one batch is held at a time.
template <typename Render>
void write_in_batches(std::size_t count, ThreadPool& pool, const Render& render, const Sink& sink,
                      std::size_t batch = 1024) {
  constexpr std::size_t kLargeText = 32768;
  for (std::size_t start = 0; start < count; start += batch) {
    std::vector<std::string> texts(std::min(batch, count - start));
    pool.for_each(texts.size(), [&](std::size_t index) { texts[index] = render(start + index); });
    std::string joined;
    for (const std::string& text : texts) {
      // Small texts are joined to save system calls, and large ones are not copied.
      if (text.size() < kLargeText) {
        joined += text;
      } else {
        sink(std::exchange(joined, {}));
        sink(text);
      }
    }
    sink(joined);
  }
}

}  // namespace gpuship::list
