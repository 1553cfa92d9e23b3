#pragma once

#include "commands/doctor/prescription.h"
#include "commands/reporter.h"

namespace gpuship::doctor {

struct Answer {
  const findings::Report& report;
  const Environment& environment;
  const System& system;
  Prescription prescription;
  std::string why_no_gpu;  // if none was named and none was found
  bool all = false;
};

const Formats<Answer>& formats();

}  // namespace gpuship::doctor
