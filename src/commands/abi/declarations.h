#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// What can be told from a preprocessor's output without parsing C++. It only proposes functions:
// the compiler or the library's symbols decide whether one is really there.
namespace gpuship::abi {

struct Declaration {
  std::string name;                // qualified
  std::vector<std::string> first;  // the words of its first parameter
  bool only_parameter = false;
  bool defined = false;
  bool may_give_text = false;
};

struct Preprocessed {
  std::set<std::string> system_files;
  std::vector<Declaration> functions;  // free ones, and static methods
};

Preprocessed read_preprocessed(std::string_view text);

}  // namespace gpuship::abi
