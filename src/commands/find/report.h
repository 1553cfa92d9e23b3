#pragma once

#include "commands/release_search.h"
#include "commands/reporter.h"

namespace gpuship::find {

struct Answer {
  const Question& question;
  const SearchResult& search;
  std::string command;  // that installs the best, if there is one
  bool all = false;
};

const Formats<Answer>& formats();

}  // namespace gpuship::find
