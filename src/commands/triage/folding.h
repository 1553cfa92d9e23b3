#pragma once

#include <array>

#include "commands/triage/clean.h"
#include "commands/triage/trace.h"

// What is too much to keep line by line.
namespace gpuship::triage {

// Counts warnings by where they point, with the backtraces that come with them.
class WarningFolder {
 public:
  void add(const Line& line, Form form);
  void finish(Trace& trace);

 private:
  std::unordered_map<std::size_t, FoldedWarning> warnings_;
  FoldedWarning* last_ = nullptr;
  std::uint64_t backtrace_before_ = 0;
  std::uint64_t count_ = 0;
};

// The last few lines, with each backtrace as one.
class RecentLines {
 public:
  void add(const Line& line, Form form);
  std::vector<Quoted> last(std::size_t count) const;
  // Adds the same way to the lines that follow an event. False once there are enough.
  static bool append(const Line& line, Form form, Event& event);

 private:
  static constexpr std::size_t kKept = 12;

  std::array<Quoted, kKept> ring_;
  std::size_t count_ = 0;
};

// The only ways to cut a log's text, since none leaves half a credential behind.
std::string start_of(std::string_view text, std::size_t most);
// Its start and its end, if it is long.
std::string shortened(std::string_view whole_text, std::size_t most);
// The same for a diagnostic, which loses its folders and then its place before it loses its words.
std::string abridged(std::string_view whole_text, std::size_t most);

}  // namespace gpuship::triage
