#pragma once

#include <optional>
#include <vector>

#include "base/splice.h"
#include "slim/options.h"

namespace gpuship::slim {

struct NewContainer {
  std::optional<Splice> content;  // nothing if it stays as it is
  Module module;                  // with the images that it then has, at their decoded sizes
};

NewContainer rewrite_container(Bytes file, const Module& module, const std::vector<bool>& kept,
                               const Context& context);

}  // namespace gpuship::slim
