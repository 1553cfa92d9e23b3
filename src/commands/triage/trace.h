#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_set>

#include "commands/triage/rules.h"

// All that is kept of a log, as plain data of bounded size.
namespace gpuship::triage {

// How much is kept of a step's title, and of a line that is quoted.
inline constexpr std::size_t kLongestTitle = 160;
inline constexpr std::size_t kLongestQuoted = 300;
// Lines this close are one program's account of one failure.
inline constexpr std::uint64_t kSameAccount = 2;
// Where nothing says that a program failed, only what it closed with can.
inline constexpr std::uint64_t kClosingLines = 5;

struct Step {
  enum class End : std::uint8_t { unknown, passed, failed };

  std::string title;
  End end = End::unknown;
  bool tidies_up = false;
  bool decisive = false;          // its failure is known to fail the job
  std::size_t passed_before = 0;  // of the steps that do the job's own work
  std::uint64_t successes = 0;
  // Where the last step before it that did the job's own work ended, and Event::work there.
  std::uint64_t own_end = 0;
  std::uint64_t own_work = 0;
};

struct Quoted {
  std::uint64_t line = 0;
  std::string text;
  std::uint64_t folded = 0;  // if it stands for that many lines of a backtrace
};

// A line that a rule has matched, with its repetitions.
struct Event {
  const Rule* rule = nullptr;
  const Rule* meaning = nullptr;  // gives the class: the rule, or a closer reading of the words
  Role role = Role::weak;         // its place can make it surer than its rule
  std::uint64_t line = 0;
  std::uint64_t last_line = 0;
  std::uint64_t message_end = 0;  // if it goes on over more lines
  std::uint64_t count = 1;
  std::string text;
  std::string english;  // if it is in another language
  std::string signature;
  std::string test;
  std::string target;
  std::string command;  // the shell's or BuildKit's that was running
  std::string package;  // of an index, that an installer was building
  std::vector<Quoted> context;
  std::shared_ptr<Step> step;

  std::uint64_t epoch = 0;      // a new one begins with each command and each success
  std::uint64_t successes = 0;  // in its step before it
  std::uint64_t cluster = 0;    // of events with little between them
  std::uint64_t work = 0;       // commands and compiler runs that began before its last line
  std::uint64_t block = 0;
  unsigned stage = 0;
  std::size_t indent = 0;
  bool vague = false;
  bool heading = false;  // of a block
  bool certain = false;  // its form shows that it was fatal
  bool victim = false;   // it follows a cancellation
  bool forgiven = false;
  bool borrowed = false;  // it has its heading's rule
  bool uncaught = false;  // it ends a traceback
  bool rethrown = false;  // as another exception
  bool tidying = false;   // its command only cleans up

  const std::string& in_english() const { return english.empty() ? text : english; }
};

inline bool is_last_output(const Event& event) {
  return event.rule->id == "last-output";
}

struct FoldedWarning {
  std::uint64_t line = 0;
  std::string text;
  std::uint64_t count = 0;
  std::uint64_t backtrace_lines = 0;
};

struct CacheStatistics {
  std::uint64_t compile_failures = 0;
  std::uint64_t cache_errors = 0;
};

struct Trace {
  std::string path;
  std::string job;
  std::uint64_t lines = 0;
  std::deque<Event> events;
  std::vector<std::shared_ptr<Step>> failed_steps;
  bool ended_well = false;  // its CI system or its last lines say so

  std::vector<FoldedWarning> warnings;  // the most frequent first
  std::uint64_t warning_count = 0;
  std::optional<CacheStatistics> sccache;
  std::string truncation;  // how we know, if it is not whole

  // The last line on which each test with an event passed, and the hashes of all that passed.
  std::unordered_map<std::string, std::uint64_t> passed_at;
  std::unordered_set<std::size_t> passed_tests;
  bool lists_passes = false;  // only another attempt has a use for them
};

// The same for a test's name in a heading, a node id and a JUnit file.
std::string test_key(std::string_view name);

}  // namespace gpuship::triage
