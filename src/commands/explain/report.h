#pragma once

#include "commands/reporter.h"
#include "compat/catalog/catalog.h"

namespace gpuship::explain {

struct Answer {
  const catalog::Explanation* code = nullptr;  // null stands for all
  const catalog::Catalog& catalog;
  const catalog::Symptom* symptom = nullptr;  // in place of a code
  std::string symbol;                         // in the message, demangled
};

const Formats<Answer>& formats();

}  // namespace gpuship::explain
