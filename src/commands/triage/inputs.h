#pragma once

#include "base/buffer.h"
#include "base/limits.h"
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

// Throws InputError if it is no text. A log that is cut short is read as far as it goes.
Trace read_log(const Log& log, const Rules& rules, const Limits& limits, bool one_of_several);

}  // namespace gpuship::triage
