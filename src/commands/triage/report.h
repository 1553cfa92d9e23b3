#pragma once

#include "commands/reporter.h"
#include "commands/triage/diagnosis.h"

namespace gpuship::triage {

using Diagnoses = std::vector<Diagnosis>;

struct Answer {
  Diagnoses diagnoses;
  bool all = false;
};

void write_text(const Answer& answer, Page& page);
const Formats<Answer>& formats();

// "environment; a rerun will not help".
std::string verdict_of(const Diagnosis& diagnosis);
// The CI step and the command in it, as far as they are known.
std::string step_of(const Event& event);

}  // namespace gpuship::triage
