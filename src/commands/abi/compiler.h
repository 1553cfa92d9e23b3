#pragma once

#include <string>
#include <vector>

#include "base/child.h"
#include "base/scratch_folder.h"

namespace gpuship::abi {

using Words = std::vector<std::string>;

// The user's compiler, with the user's flags.
class Compiler {
 public:
  Compiler(const std::string& command, const Words& flags, const ScratchFolder& scratch);

  const std::string& name() const { return command_.back(); }
  const ScratchFolder& scratch() const { return scratch_; }

  // `extra` follows the user's flags, and so overrules them. Throws CommandError if the compiler
  // cannot be started.
  ChildResult run(const std::string& source, const Words& extra) const;
  // The same for a C++ program, whatever language the flags name. `inputs` follow the source, as
  // do the user's flags, so that their libraries are searched last.
  ChildResult build(const std::string& source, const Words& inputs, const Words& extra) const;

 private:
  ChildResult start(const Words& arguments) const;
  std::string save(const std::string& source) const;

  Words command_;
  Words flags_;
  const ScratchFolder& scratch_;
};

// The line of a compiler's or a linker's output that says most.
std::string first_error(const ChildResult& result);

}  // namespace gpuship::abi
