#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "commands/triage/clean.h"

namespace gpuship::triage {

// The lines of runs that passed, apart from their numbers and folders.
class PassedLines {
 public:
  void add(std::string_view text) {
    if (hashes_.size() < kMost) hashes_.insert(hash_of(text));
  }
  bool contains(std::string_view text) const { return hashes_.contains(hash_of(text)); }
  bool empty() const { return hashes_.empty(); }

 private:
  static constexpr std::size_t kMost = 2'000'000;

  static std::size_t hash_of(std::string_view text) {
    return std::hash<std::string>()(signature_of(text));
  }

  std::unordered_set<std::size_t> hashes_;
};

}  // namespace gpuship::triage
