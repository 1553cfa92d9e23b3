#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"

namespace gpuship {

struct ChildResult {
  static constexpr std::size_t kMostOutput = 64 * kMiB;

  std::optional<int> exit_code;  // nothing if a signal ended it
  int signal = 0;
  bool timed_out = false;
  std::string output;  // each of these two is cut at kMostOutput
  std::string errors;

  bool succeeded() const { return exit_code == 0; }
};

// Runs a program from PATH, with no shell. At the deadline it is killed, with all that it started.
// Nothing if it cannot be started. `input` must fit into a pipe: at most 4 KiB.
std::optional<ChildResult> run_child(const std::vector<std::string>& command,
                                     std::chrono::milliseconds deadline,
                                     std::string_view input = "");

}  // namespace gpuship
