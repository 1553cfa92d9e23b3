#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/inventory.h"

// Where the installed bytes go, as plain data.
namespace gpuship::sizes {

enum class By : std::uint8_t { package, file, target, kind, family, kernel };

inline constexpr std::array<std::string_view, 6> kByNames = {"package", "file",   "target",
                                                             "kind",    "family", "kernel"};

struct Row {
  std::string name;  // a kernel's is its symbol
  std::uint64_t bytes = 0;
  std::uint64_t decoded_bytes = 0;  // of its GPU code
  std::uint64_t code_bytes = 0;     // of its kernels' machine code, decoded
  std::optional<std::uint64_t> download_bytes;
  std::size_t kernels = 0;
  bool estimated = false;
  bool remainder = false;  // it is not what the rows are by, but what is left over
  std::vector<std::string> targets;
  // Of a package.
  std::uint64_t gpu_bytes = 0;
  std::uint64_t symbol_bytes = 0;
};

struct Node {
  std::string name;
  std::uint64_t bytes = 0;
  std::vector<Node> children;
};

struct Repeats {
  std::size_t copies = 0;  // beyond the first of each
  std::uint64_t bytes = 0;
};

struct Report {
  std::vector<std::string> inputs;
  std::optional<std::uint64_t> download_bytes;  // if every input is a package
  std::uint64_t total_bytes = 0;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t decoded_bytes = 0;
  std::uint64_t symbol_bytes = 0;  // of host code, with its debug data
  Row debug;
  Repeats images;
  Repeats kernels;
  // Each list adds up to the total. The largest come first, and remainders last.
  std::array<std::vector<Row>, kByNames.size()> rows;
  Node tree;  // file, target, family

  const std::vector<Row>& by(By grouping) const {
    return rows.at(static_cast<std::size_t>(grouping));
  }
};

// What was not decoded or measured counts as belonging to no kernel.
Report attribute(const std::vector<const Inventory*>& inventories);

}  // namespace gpuship::sizes
