#pragma once

#include <optional>
#include <vector>

#include "slim/references.h"

namespace gpuship::slim {

struct RewrittenElf {
  Splice content;
  std::size_t thinned_in_place = 0;  // containers that changed and could not move
  std::uint64_t uncut_bytes = 0;     // that were freed, and stay in the file as zeros
};

// `containers` are all those of the file, sorted. Throws InputError for a file that must be left as
// it is.
RewrittenElf rewrite_elf(Bytes file, const std::vector<Container>& containers,
                         const std::optional<Buffer>& record);

}  // namespace gpuship::slim
