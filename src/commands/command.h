#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "commands/flags.h"
#include "model/finding.h"

namespace gpuship {

inline constexpr int kClean = 0;
inline constexpr int kFindings = 1;
inline constexpr int kIncomplete = 2;

int exit_code(const std::vector<Finding>& findings, bool strict);

// A row of the table in cli/commands.cpp.
struct Command {
  // Returns the exit code, or throws CommandError.
  using Run = std::function<int(const CommonFlags&)>;

  template <typename Flags>
  Command(std::string_view command_name, std::string_view question,
          void (*declare)(FlagSet&, Flags&), int (*run_command)(const CommonFlags&, const Flags&))
      : name(command_name), summary(question) {
    const auto values = std::make_shared<Flags>();
    declare(flags, *values);
    run = [values, run_command](const CommonFlags& common) { return run_command(common, *values); };
  }

  // One that cannot run on this system.
  Command(std::string_view command_name, std::string_view question, std::string_view why_not)
      : name(command_name), summary(question), refusal(why_not) {}

  std::string_view name;
  std::string_view summary;
  FlagSet flags;  // point into what `run` holds
  Run run;
  std::string_view refusal;
};

}  // namespace gpuship
