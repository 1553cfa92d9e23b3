#pragma once

#include <sys/stat.h>

#include <optional>

#include "base/file_status.h"

namespace gpuship {

// An empty name with AT_EMPTY_PATH means the descriptor itself.
std::optional<FileStatus> status_at(int descriptor, const char* name, int flags);

}  // namespace gpuship
