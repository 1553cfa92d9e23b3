#pragma once

#include "commands/triage/lines.h"

namespace gpuship::triage {

// Joins the pieces of lines that were broken at the edge of a window. A joined line has the number
// of its first piece.
class Unwrapper {
 public:
  // The start of the log shows whether it was wrapped, how, and at which width.
  Unwrapper(std::string_view start, LineCutter::Visit visit);

  void add(std::uint64_t number, std::string_view piece);
  void finish();

  struct Wrapping {
    std::size_t width = 0;
    bool at_spaces = false;
    bool of_all_lines = true;  // PowerShell wraps only standard error

    bool breaks_between(std::string_view piece, std::string_view next) const;
  };

 private:
  LineCutter::Visit visit_;
  Wrapping wrapping_;
  std::string held_;
  std::size_t last_piece_ = 0;  // where it starts in `held_`
  std::uint64_t number_ = 0;    // 0 while nothing is held
};

}  // namespace gpuship::triage
