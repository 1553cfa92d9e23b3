#pragma once

#include <string>
#include <vector>

#include "slim/library.h"

namespace gpuship::slim {

// What the work on one archive reports.
struct Outcome {
  std::vector<FileChange> changes;
  bool is_checking = false;  // it has been written, so a fault from now on is ours
};

// slim_library, which also goes into archives. `changes` gets one for each file that it looks at.
std::optional<Buffer> slim_file(const std::string& path, const Buffer& file, const Store& store,
                                std::vector<FileChange>& changes, const Context& context);

// These two throw InputError for an archive that must stay as it is.
std::optional<Buffer> slim_zip(const std::string& path, Bytes file, const Store& store,
                               Outcome& outcome, const Context& context);
// It may be compressed, and may be a container image.
std::optional<Buffer> slim_tar(const std::string& path, const Buffer& file, const Store& store,
                               Outcome& outcome, const Context& context);

}  // namespace gpuship::slim
