#include "commands/triage/command.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/reporter.h"
#include "commands/triage/inputs.h"
#include "commands/triage/report.h"

namespace gpuship::triage {
namespace {

struct Flags {
  InputFlags input;
  OutputFlags output;
  std::vector<std::string> base;
  std::vector<std::string> passed;
  std::vector<std::string> rules;
  bool attempts = false;
  bool check_rules = false;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("LOG", &flags.input.inputs,
                  "Logs or JUnit XML, plain or compressed, GitHub's zip of logs, or\na folder "
                  "(default: standard input)");
  set.add("--base", "LOG", &flags.base, "The same job on the base branch");
  set.add("--passed", "LOG", &flags.passed,
          "A run of the same job that passed; no line of it is a cause");
  set.add("--attempts", &flags.attempts, "The logs are attempts of one job");
  set.add("--rules", "FILE", &flags.rules, "A TOML file of your own rules").variable =
      "GPUSHIP_RULES";
  set.add("--check-rules", &flags.check_rules, "Only see that each rule gets its own examples");
  add_output_flags(set, flags.output, formats().offered());
  set.add("--all", &flags.input.all, "Cut no list and shorten no line");
  add_limit_flags(set, flags.input.limits);
}

// What cannot be read is named, and the rest is still read.
class Reader {
 public:
  Reader(const Rules& rules, const Limits& limits, unsigned jobs)
      : rules_(rules), limits_(limits), pool_(jobs) {}

  void rule_out(const std::vector<std::string>& paths) {
    for (const Log& log : find(paths))
      report(log.path, attempt([&] { read_passed(log, {rules_, limits_}, passed_); }));
  }

  std::vector<Trace> read(const std::vector<std::string>& paths) {
    const std::vector<Log> logs = find(paths);
    const Reading reading{rules_, limits_, logs.size() > 1, passed_.empty() ? nullptr : &passed_};
    std::vector<Trace> traces(logs.size());
    std::vector<std::string> faults(logs.size());
    pool_.for_each(logs.size(), [&](std::size_t index) {
      faults[index] = attempt([&] { traces[index] = read_log(logs[index], reading); });
    });
    for (std::size_t index = 0; index < logs.size(); ++index)
      report(logs[index].path, faults[index]);
    std::erase_if(traces, [](const Trace& each) { return each.path.empty(); });
    return traces;
  }

  bool read_all() const { return read_all_; }

 private:
  std::vector<Log> find(const std::vector<std::string>& paths) {
    std::vector<Log> logs;
    for (const std::string& path : paths)
      report(path, attempt([&] {
               std::ranges::move(find_logs(path, limits_), std::back_inserter(logs));
             }));
    return logs;
  }

  static std::string attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const InputError& error) {
      return error.what();
    } catch (const BudgetError& error) {
      return error.what();
    }
    return "";
  }

  void report(const std::string& path, const std::string& fault) {
    if (fault.empty()) return;
    complain(path + ": " + fault);
    read_all_ = false;
  }

  const Rules& rules_;
  const Limits& limits_;
  ThreadPool pool_;
  PassedLines passed_;
  bool read_all_ = true;
};

int check_rules(const Rules& rules) {
  const std::vector<std::string> faults = shadowed_examples(rules);
  Page page(false);
  for (const std::string& fault : faults) page.line(fault);
  if (faults.empty())
    page.line(
        fmt::format("Each of {} gets its own examples.", counted(rules.all().size(), "rule")));
  write_output(page.take());
  return faults.empty() ? kClean : kFindings;
}

int run(const CommonFlags& common, const Flags& flags) {
  const std::vector<std::string> logs =
      flags.input.inputs.empty() ? std::vector<std::string>{"-"} : flags.input.inputs;
  std::vector<std::string> inputs = logs;
  for (const auto* more : {&flags.base, &flags.passed, &flags.rules})
    inputs.insert(inputs.end(), more->begin(), more->end());
  // Any file in a folder is read as a log.
  const Reporter reporter(common, flags.output, Outputs(inputs), formats().offered());
  const Rules rules(flags.rules);
  if (flags.check_rules) return check_rules(rules);
  if (flags.input.inputs.empty() && is_terminal(stdin))
    throw CommandError("name a log, or pipe one in");

  Reader reader(rules, flags.input.limits, common.jobs);
  reader.rule_out(flags.passed);
  const std::vector<Trace> traces = reader.read(logs);
  const std::vector<Trace> base = reader.read(flags.base);
  if (traces.empty()) return kIncomplete;
  reporter.write(formats(), {diagnose(traces, base, flags.attempts), flags.input.all});
  return reader.read_all() ? kClean : kIncomplete;
}

}  // namespace

Command command() {
  return {"triage", "What really broke this build, and whose problem is it?", declare, run};
}

}  // namespace gpuship::triage
