#pragma once

#include "commands/triage/clean.h"

namespace gpuship::triage {

// Follows the passages in which a log shows code rather than speaks: the hunks of a diff, the
// frames of a traceback, and commands of several lines. No word in them reports anything.
class Passages {
 public:
  enum class Place : std::uint8_t { outside, inside, exception };

  // For every line.
  Place take(const Line& line);
  // The line on which a traced command began, if the last one closed its quotes.
  std::uint64_t closed_command() const { return closed_command_; }

 private:
  bool take_hunk(const Line& line);
  Place take_traceback(const Line& line);
  void follow_quotes(const Line& line);

  std::int64_t hunk_lines_ = 0;  // of both sides
  std::size_t indent_ = 0;
  std::uint64_t open_command_ = 0;
  std::uint64_t closed_command_ = 0;
  bool after_old_name_ = false;
  bool in_traceback_ = false;
  bool after_frame_ = false;
  bool continued_ = false;
};

}  // namespace gpuship::triage
