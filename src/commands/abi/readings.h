#pragma once

#include "commands/abi/labels.h"
#include "commands/abi/probe.h"

// What a function's texts say, once the words that do not depend on the value are taken away.
namespace gpuship::abi {

struct Reading {
  std::int64_t value = 0;
  std::string_view text;
  std::vector<Labels::Match> names;  // the header's enumerators that it names
  Atoms other_words;

  bool names_only_one() const { return names.size() == 1 && other_words.empty(); }
};

// A function has up to three: what it returns, what it throws, and what it prints.
struct Channel {
  const Sweep* sweep = nullptr;
  bool complains = false;  // it throws or prints
  std::vector<Reading> readings;
};

std::vector<Channel> channels_of(const Sweep& sweep, const Labels& labels);

// The values that get another answer than the far ones. None if those disagree or crash, since the
// function then reads past a table for a value that it does not know.
std::vector<std::int64_t> values_known_to(const Sweep& sweep);

}  // namespace gpuship::abi
