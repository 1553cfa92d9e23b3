#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "compat/gap_rules.h"

namespace gpuship::compat {

// Nothing in the file loads.
struct NoCode {
  Obstacle obstacle;

  auto operator<=>(const NoCode&) const = default;
};

// Other parts of the file load.
struct ModuleGap {
  Gap gap = Gap::mistake;
  Obstacle obstacle;

  auto operator<=>(const ModuleGap&) const = default;
};

struct Jit {
  bool relink = false;

  auto operator<=>(const Jit&) const = default;
};

struct TooOld {
  enum class What : std::uint8_t { named_software, linked_runtime, last_driver_of_gpu };

  Need need;
  Version needed;  // the CUDA or ROCm release
  std::string version;
  What what = What::named_software;

  auto operator<=>(const TooOld&) const = default;
};

// Reports conflict on whether it loads.
struct Disputed {
  Obstacle obstacle;

  auto operator<=>(const Disputed&) const = default;
};

struct NotUnderstood {
  std::variant<Obstacle, Need> what;

  auto operator<=>(const NotUnderstood&) const = default;
};

// The library lets down a file that uses it.
struct DependencyGap {
  bool linked = false;
  std::vector<std::string> users;

  auto operator<=>(const DependencyGap&) const = default;
};

// Some parts of a library that share one fate on one GPU.
struct Problem {
  std::variant<NoCode, ModuleGap, Jit, TooOld, Disputed, NotUnderstood, DependencyGap> what;
  bool doubtful = false;
  std::vector<const Part*> parts;
  std::uint64_t ptx_bytes = 0;
  bool whole_file = false;

  template <typename What>
  bool is() const {
    return std::holds_alternative<What>(what);
  }
  Gap gap() const { return is<ModuleGap>() ? std::get<ModuleGap>(what).gap : Gap::none; }

  auto operator<=>(const Problem&) const = default;
};

}  // namespace gpuship::compat
