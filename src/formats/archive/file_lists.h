#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"

// The lists in which installers and packages vouch for their files: a Python distribution's RECORD,
// conda-meta, a conda package's info folder, and dpkg's lists and checksums.
namespace gpuship::archive {

bool is_file_list(std::string_view path);
// How many folders above the list its paths start: 1 for those beside its own folder.
unsigned depth_of_file_list(std::string_view path);

struct ListedFile {
  bool is_gone = false;
  Buffer content;
};
// Gets a path as it is listed, and its size if that is. Returns nothing to leave its entry alone.
using LookUp = std::function<std::optional<ListedFile>(const std::string& path,
                                                       std::optional<std::uint64_t> size)>;

// Nothing if it is right as it is, or is something else than its name says.
std::optional<std::string> revise_file_list(std::string_view path, std::string_view text,
                                            const LookUp& look_up);

}  // namespace gpuship::archive
