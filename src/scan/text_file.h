#pragma once

#include <optional>
#include <string>

#include "base/buffer.h"
#include "source/source.h"

namespace gpuship::scan {

// Python source or an installer's record. Whether it matters shows only once all files are known.
struct TextFile {
  std::string path;
  std::optional<Buffer> kept;  // unless it can be read from disk again
  bool is_unread = false;      // nothing has looked for a run-time compiler in it yet

  // Throws InputError.
  Buffer read() const { return kept ? *kept : source::read_file(path); }
};

}  // namespace gpuship::scan
