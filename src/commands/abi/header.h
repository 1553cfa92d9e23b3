#pragma once

#include <map>

#include "commands/abi/compiler.h"
#include "commands/abi/declarations.h"
#include "commands/abi/enums.h"

namespace gpuship::abi {

// The headers as the user's compiler sees them.
struct Header {
  Words paths;
  Words include_flags;
  std::vector<Enum> enums;  // those of system headers too
  Preprocessed source;
  // Places in `source.functions`, by each word of the first parameter.
  std::map<std::string, std::vector<std::size_t>, std::less<>> functions_by_word;

  // Those called by one of `names`; without names, all but the system's. Throws CommandError.
  std::vector<const Enum*> choose(const Words& names) const;
  // Whose first parameter is `type`, by value.
  std::vector<Declaration> functions_of(const Enum& type) const;
};

// Throws CommandError if they do not compile.
Header read_header(const Words& paths, const Compiler& compiler);

}  // namespace gpuship::abi
