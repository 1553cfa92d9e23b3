#pragma once

#include "commands/abi/abi.h"
#include "commands/reporter.h"
#include "model/finding.h"

namespace gpuship::abi {

struct View {
  std::vector<std::string> libraries;
  std::vector<std::string> headers;
  Report report;
  std::vector<Finding> findings;
  std::string test;  // the file that --emit-test wrote
  bool all = false;
};

const Formats<View>& formats();

}  // namespace gpuship::abi
