#pragma once

#include "commands/triage/choose.h"

namespace gpuship::triage {

enum class History : std::uint8_t { unknown, flaky, persistent, varying };

struct Diagnosis {
  const Trace* trace = nullptr;
  Choice choice;
  Class kind = Class::unknown;
  std::string because;
  std::string next;
  bool retry = false;
  std::string truncation;
  std::vector<bool> on_base;  // for each failure; empty without a base
  History history = History::unknown;
  std::string victim_of;  // the log whose failure cancelled this job

  const Failure* cause() const {
    return choice.failures.empty() ? nullptr : choice.failures.data();
  }
};

// With `attempts`, all are runs of one job; without, those with one job's name are.
std::vector<Diagnosis> diagnose(const std::vector<Trace>& traces, const std::vector<Trace>& base,
                                bool attempts);

}  // namespace gpuship::triage
