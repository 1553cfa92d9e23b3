#pragma once

#include "base/thread_pool.h"
#include "commands/abi/assertion.h"
#include "commands/abi/clue.h"

// Whether a header's enums are those that a prebuilt library was built with.
namespace gpuship::abi {

struct Options {
  Words enums;
  Words assertions;
  bool probe = false;
  std::chrono::milliseconds deadline{};
};

struct Result {
  const Enum* type = nullptr;
  bool named = false;        // by the user
  bool chosen = false;       // with --enum, which asks about every value
  std::vector<Clue> values;  // the verdict on each enumerator, in the header's order
  std::vector<Extra> extras;
  unsigned library_bytes = 0;  // where it differs from the header's size
  std::size_t functions = 0;   // that take it and could be probed
  Words uncompared;            // the members that take it, and were neither read nor called

  std::size_t count(State state) const;
  bool has_evidence() const;
  // Whether there is anything to tell the user about it.
  bool is_of_note() const { return named || count(State::unverified) < values.size(); }
};

struct Report {
  std::vector<Result> results;
  std::vector<Assertion> assertions;
  Words troubles;  // why calls could not be made
  bool probed_in_part = false;

  // Nothing at all was found out, or something that the user asked for was not tried.
  bool is_unverified() const;
};

// Throws CommandError.
Report examine(const Header& header, const std::vector<Member>& members, const Options& options,
               const Compiler& compiler, ThreadPool& pool);

}  // namespace gpuship::abi
