#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace gpuship::amd {

// One step on the way to a value: a key in a map, or else an index in an array.
struct Step {
  std::string key;
  std::size_t index = 0;
};

struct Scalar {
  std::string_view text;
  std::optional<std::uint64_t> number;
};

// Calls `visit` for each string and unsigned number of the first MessagePack value in `bytes`. No
// tree is built: kernel metadata can be a tenth of a library.
void walk_msgpack(Bytes bytes,
                  const std::function<void(const std::vector<Step>&, const Scalar&)>& visit);

}  // namespace gpuship::amd
