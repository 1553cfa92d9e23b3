#include "commands/triage/steps.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "commands/triage/folding.h"

namespace gpuship::triage {
namespace {

using End = Step::End;

constexpr std::size_t kMostFailedSteps = 200;
constexpr std::size_t kMostBranches = 200;
constexpr std::uint64_t kLongestScript = 2000;

}  // namespace

bool tidies_up(std::string_view title) {
  constexpr std::array<std::string_view, 25> kWords = {
      "upload",      "artifact", "clean",  "post ",   "teardown", "docker rm", "docker stop",
      "docker kill", "prune",    "chown",  "cat ",    "report",   "summary",   "stats",
      "publish",     "codecov",  "notify", "|| true", "rm -",     "kill ",     "logs",
      "cache/save",  "curl -t ", "scp ",   "s3 cp "};
  const std::string lower = lower_case(title);
  return lower.starts_with("rm ") ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return contains(lower, word); });
}

[[gnu::noinline]] void StepFollower::start(std::string_view title, End last) {
  if (step_->end == End::unknown) step_->end = last;
  if (step_->end == End::passed && !step_->tidies_up && !step_->title.empty()) ++passed_;
  const std::string kept = start_of(trim(title), kLongestTitle);
  step_ = std::make_shared<Step>(
      Step{.title = kept, .tidies_up = winding_up_ || tidies_up(kept), .passed_before = passed_});
}

void StepFollower::fail() {
  if (step_->end != End::failed && trace_.failed_steps.size() < kMostFailedSteps)
    trace_.failed_steps.push_back(step_);
  step_->end = End::failed;
}

bool StepFollower::take_actions(std::string_view text) {
  if (strip_prefix(text, "##[group]Run ")) {
    // `gh run view` prints one job after another.
    if (step_->title == "Cleaning up orphan processes") winding_up_ = ended_ = false;
    system_ = System::actions;
    start(text, End::passed);
    echo_lines_left_ = kLongestScript;
  } else if (strip_prefix(text, "##[section]Starting: ")) {
    system_ = System::actions;
    start(text, End::passed);
  } else if (text == "Post job cleanup." || text == "Cleaning up orphan processes" ||
             text.starts_with("##[section]Finishing: Finalize Job")) {
    winding_up_ = ended_ = true;
    start(text, End::passed);
  } else if (strip_prefix(text, "Complete job name: ")) {
    trace_.job = text;
  } else {
    return text.starts_with("##[") && !text.starts_with("##[warning]");
  }
  return true;
}

bool StepFollower::take_travis(Line& line) {
  const std::string_view text = line.text;
  if (text.starts_with("travis_")) {
    system_ = System::travis;
    winding_up_ = winding_up_ || text.starts_with("travis_fold:start:after_");
    repeated_lines_left_ = 0;
    return true;
  }
  if (text.starts_with("Done. Your build exited with") ||
      text.starts_with("Your build has been stopped")) {
    ended_ = true;
    repeated_lines_left_ = 0;
    if (trace_.failed_steps.empty() && !text.ends_with(" with 0.")) fail();
  }
  if (repeated_lines_left_ == 0 && !text.starts_with("The command \"")) return false;
  if (!contains(text, "\" exited with ") && !contains(text, "\" failed")) {
    if (system_ != System::travis) return false;
    if (repeated_lines_left_ == 0) remark_ = start_of(text, kLongestTitle) + " ...";
    repeated_lines_left_ = (repeated_lines_left_ > 0 ? repeated_lines_left_ : kLongestScript) - 1;
    return true;
  }
  if (std::exchange(repeated_lines_left_, 0) > 0)
    line.text = remark_.append(text.substr(text.rfind('"')));
  if (text.ends_with("exited with 0.")) start("", End::passed);
  // The others announce a retry.
  if (text.ends_with("exited with 0.") || !contains(text, "exited with ")) return true;
  step_->decisive = true;
  fail();
  return false;
}

// Its script stops at the first command that fails, and nothing marks that one.
bool StepFollower::take_gitlab(std::string_view text) {
  if (text.starts_with("Running with gitlab-runner")) system_ = System::gitlab;
  if (text == "Job succeeded" || text.starts_with("ERROR: Job failed")) ended_ = true;
  if (!text.starts_with("section_start:") && !text.starts_with("section_end:")) return false;
  system_ = System::gitlab;
  if (!winding_up_ && (contains(text, ":after_script") || contains(text, "_on_failure") ||
                       contains(text, ":cleanup_"))) {
    winding_up_ = true;
    start("after the script", End::unknown);
  }
  return true;
}

bool StepFollower::take_jenkins(Line& line) {
  std::string_view text = line.text;
  if (!strip_prefix(text, "[Pipeline] ")) {
    const std::size_t end =
        system_ == System::jenkins && text.starts_with('[') ? text.find("] ") : 0;
    if (end > 0 && end != std::string_view::npos &&
        std::ranges::count(branches_, text.substr(1, end - 1)) > 0)
      line.text = trim(text.substr(end + 2));
    return false;
  }
  system_ = System::jenkins;
  if (!strip_prefix(text, "{ (") || !strip_suffix(text, ")")) return true;
  if (strip_prefix(text, "Branch: ")) {
    if (branches_.size() < kMostBranches) add_once(branches_, text);
  } else {
    winding_up_ = winding_up_ || contains(text, "Post Actions");
    start(text, End::unknown);
  }
  return true;
}

[[gnu::flatten]] bool StepFollower::take(Line& line) {
  const std::string_view text = line.text;
  if (line.flagged) {
    echo_lines_left_ = 0;
    fail();
    return false;
  }
  if (echo_lines_left_ > 0 && !text.starts_with("##[group]Run ")) {
    echo_lines_left_ = text == "##[endgroup]" ? 0 : echo_lines_left_ - 1;
    return true;
  }
  // PowerShell says where the first line of standard error came from, in the middle of the rest.
  in_shell_remark_ = (text.starts_with("At ") && contains(text, " char:")) ||
                     (in_shell_remark_ && text.starts_with('+'));
  if (text.empty() || in_shell_remark_) return in_shell_remark_;
  // Travis times its own commands; the others are those of a tool that it runs.
  const bool timed = std::exchange(after_travis_mark_, text.starts_with("travis_"));
  if (text.starts_with("$ ") && (timed || system_ == System::gitlab)) {
    start(text.substr(2), End::passed);
    return true;
  }
  return take_actions(text) || take_travis(line) || take_gitlab(text) || take_jenkins(line);
}

void StepFollower::finish() {
  const bool marks_failures = system_ == System::actions || system_ == System::travis;
  // Of Actions no line says so; where a part is cut out, the failure may be in that part.
  if (system_ == System::actions && ended_ && trace_.failed_steps.empty() &&
      trace_.truncation.empty())
    trace_.ended_well = true;
  const bool has_end = marks_failures || system_ == System::gitlab;
  if (has_end && !ended_ && trace_.failed_steps.empty() && trace_.truncation.empty())
    trace_.truncation = "it stops before the job does";
}

}  // namespace gpuship::triage
