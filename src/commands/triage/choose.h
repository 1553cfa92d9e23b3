#pragma once

#include "commands/triage/trace.h"

// Which of a log's events broke the build. docs/triage.md has the order in words.
namespace gpuship::triage {

struct Failure {
  const Event* event = nullptr;    // the most specific line
  const Event* heading = nullptr;  // of its block or its test, if that is another
  std::string target;
  bool passed_later = false;
};

struct Choice {
  std::vector<Failure> failures;  // the cause first; none if nothing failed
  std::vector<const Event*> consequences;
  std::vector<const Event*> survived;  // errors that the build got past
};

Choice choose(const Trace& trace);

}  // namespace gpuship::triage
