#pragma once

#include "base/buffer.h"
#include "base/limits.h"
#include "commands/triage/passed_lines.h"
#include "commands/triage/trace.h"

namespace gpuship::triage {

// One job's log, not read yet.
struct Log {
  std::string path;
  std::function<ByteSource()> open;
  bool packed = false;
};

// The logs in a file, standard input ("-"), a compressed file, a zip or a folder. Throws
// InputError.
std::vector<Log> find_logs(const std::string& path, const Limits& limits);

struct Reading {
  const Rules& rules;
  const Limits& limits;
  bool one_of_several = false;
  const PassedLines* passed = nullptr;  // what cannot be a cause
};

// Throws InputError if it is no text. A log that is cut short is read as far as it goes.
Trace read_log(const Log& log, const Reading& reading);
// The same for the log of a run that passed.
void read_passed(const Log& log, const Reading& reading, PassedLines& passed);

}  // namespace gpuship::triage
