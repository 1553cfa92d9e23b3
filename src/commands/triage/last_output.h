#pragma once

#include <array>

#include "commands/triage/clean.h"
#include "commands/triage/trace.h"

namespace gpuship::triage {

// The last lines that no rule knows. If a program fails in words of its own, they are here.
class LastOutput {
 public:
  struct Telling {
    Quoted line;
    std::vector<Quoted> context;
    bool complains = false;
  };

  // A command that prints nothing stands for its own output.
  void restart(const Line& command = {});
  void add(const Line& line);
  bool has_lines() const { return count_ > 0; }
  void end_paragraph() { ++paragraph_; }

  // Within the last `most` lines: of the last paragraph that complains, the first line that does.
  // Otherwise the last line.
  std::optional<Telling> telling(const Rule& complaint, std::size_t most) const;

 private:
  struct Kept {
    Quoted quoted;
    std::uint64_t paragraph = 0;
  };
  static constexpr std::size_t kNear = 16;
  static constexpr std::size_t kKept = 64;

  const Kept& at(std::size_t index) const { return ring_.at(index % kKept); }

  std::array<Kept, kKept> ring_;
  Quoted command_;
  std::size_t count_ = 0;
  std::uint64_t paragraph_ = 0;
};

}  // namespace gpuship::triage
