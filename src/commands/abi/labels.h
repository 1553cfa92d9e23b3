#pragma once

#include <map>
#include <set>

#include "commands/abi/enums.h"

// How an enumerator may be spelled in a text, and which ones a text names.
namespace gpuship::abi {

// A run of letters and digits, as a view into its text.
using Atoms = std::vector<std::string_view>;
Atoms atoms_of(std::string_view text);
// "9a" for "107a", "Aa" for "Yew".
std::string shape_of(std::string_view atom);

class Labels {
 public:
  // Starts with the enumerators' names, with and without the prefix that they share.
  explicit Labels(const Enum& type);
  // What a function of the header calls a value.
  void add_from_header(std::int64_t value, std::string_view label);

  struct Match {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t letters = 0;
    std::vector<const Enumerator*> enumerators;  // all of one value
  };
  // From the left, the longest first. Case and punctuation do not count.
  std::vector<Match> find_in(const Atoms& atoms) const;

  // Empty if the header has no function that names it.
  std::string header_label(std::int64_t value) const;
  bool has_shape_of(std::string_view atom) const { return shapes_.contains(shape_of(atom)); }

 private:
  void add(const Enumerator& enumerator, std::string_view label);

  const Enum& type_;
  std::map<std::string, std::vector<const Enumerator*>> by_label_;
  std::map<std::int64_t, std::string> from_header_;
  std::set<std::string> shapes_;  // of the header's labels
};

}  // namespace gpuship::abi
