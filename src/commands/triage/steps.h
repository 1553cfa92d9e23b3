#pragma once

#include "commands/triage/clean.h"
#include "commands/triage/trace.h"

namespace gpuship::triage {

// Such steps and commands usually run whatever happened before, and often fail for want of what was
// not built.
bool tidies_up(std::string_view title);

// Follows the steps of GitHub Actions, Azure, GitLab, Travis and Jenkins.
class StepFollower {
 public:
  explicit StepFollower(Trace& trace) : trace_(trace), step_(std::make_shared<Step>()) {}

  // True if the line is the CI system's own and says nothing more, or only echoes a script. It
  // removes the name of a Jenkins branch from others.
  bool take(Line& line);
  void finish();

  const std::shared_ptr<Step>& step() const { return step_; }
  // Whether the last line was Travis repeating a command of several lines.
  bool repeats_command() const { return repeated_lines_left_ > 0; }

 private:
  enum class System : std::uint8_t { none, actions, travis, gitlab, jenkins };

  bool take_actions(std::string_view text);
  bool take_travis(Line& line);
  bool take_gitlab(std::string_view text);
  bool take_jenkins(Line& line);
  void fail();
  void start(std::string_view title, Step::End last);

  Trace& trace_;
  std::shared_ptr<Step> step_;
  System system_ = System::none;
  std::vector<std::string> branches_;
  std::string remark_;  // of several lines, as one
  std::size_t passed_ = 0;
  std::uint64_t echo_lines_left_ = 0;
  std::uint64_t repeated_lines_left_ = 0;
  bool after_travis_mark_ = false;
  bool in_shell_remark_ = false;
  bool winding_up_ = false;
  bool ended_ = false;
};

}  // namespace gpuship::triage
