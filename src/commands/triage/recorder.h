#pragma once

#include "commands/triage/folding.h"
#include "commands/triage/trace.h"

namespace gpuship::triage {

// Keeps a log's events in bounded memory: repetitions as a count, and of very many the first and
// the last.
class Recorder {
 public:
  explicit Recorder(Trace& trace) : trace_(trace) {}

  // Every line, before any event on it.
  void see(const Line& line, Form form);
  // Returns its place in the trace, which is valid until the next call.
  Event& record(Event event);
  // What follows is no context of any event so far.
  void end_context() { gathering_.clear(); }
  void note_pass(const std::string& test, std::uint64_t line);

  bool needs_passes() const { return trace_.lists_passes || !troubled_tests_.empty(); }

  const RecentLines& recent() const { return recent_; }
  Event* last() const { return last_; }

 private:
  void thin();

  Trace& trace_;
  RecentLines recent_;
  std::unordered_map<std::string, Event*> seen_;  // in this epoch
  std::uint64_t epoch_ = 0;
  std::size_t errors_ = 0;  // in a row
  std::vector<Event*> gathering_;
  std::unordered_set<std::string> troubled_tests_;
  Event* last_ = nullptr;
};

}  // namespace gpuship::triage
