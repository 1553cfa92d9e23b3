#pragma once

#include <map>

#include "commands/triage/recorder.h"
#include "commands/triage/steps.h"

namespace gpuship::triage {

// Turns lines into events, and knows which block, test and command each belongs to.
class Scanner {
 public:
  Scanner(const Rules& rules, Trace& trace)
      : rules_(rules), matcher_(rules), trace_(trace), steps_(trace), recorder_(trace) {}

  void add(std::uint64_t number, std::string_view raw);
  void finish();

 private:
  struct OpenBlock {
    Block kind = Block::none;
    std::uint64_t id = 0;
    std::uint64_t line = 0;
    std::size_t indent = 0;
    std::string target;
    bool ignored = false;
  };
  // The lines after a heading, of which the first is the cause.
  struct Message {
    const Rule* heading = nullptr;
    std::uint64_t line = 0;
    unsigned lines = 0;
  };

  void follow_blocks(const Line& line, Form form);
  bool take_stage(const Line& line);
  bool take_statistics(std::string_view text);
  bool take_message(const Line& line);
  bool take_pytest_detail(const Line& line);
  void take_quote(const Line& line);
  void take_plain(const Line& line);
  void apply(const Rule& rule, const Line& line);
  void apply_test(const Rule& rule, const Line& line);
  void apply_hint(const Rule& rule, const Line& line);
  void apply_consequence(const Rule& rule, const Line& line);
  void apply_cause(const Rule& rule, const Line& line);
  void forgive(const auto& which);
  void open_block(Block kind, const Line& line, std::string target);
  Event event_of(const Rule& rule, const Line& line);
  void begin_epoch();

  const Rules& rules_;
  Matcher matcher_;
  Trace& trace_;
  StepFollower steps_;
  Recorder recorder_;
  WarningFolder warnings_;
  std::string storage_;

  const Step* step_ = nullptr;
  OpenBlock block_;
  Message message_;
  std::string test_;
  std::string command_;
  std::map<unsigned, std::string> stage_titles_;
  std::unordered_set<unsigned> troubled_stages_;
  Quoted last_output_;
  Quoted last_heading_;  // the last line that is not indented
  std::uint64_t epoch_ = 0;
  std::uint64_t blocks_ = 0;
  std::uint64_t cluster_ = 0;
  std::uint64_t plain_lines_ = 0;  // since the last event
  std::uint64_t last_detail_ = 0;
  bool unfinished_ = false;
  bool exited_ = false;
  bool cancelled_ = false;
  bool in_traceback_ = false;
};

}  // namespace gpuship::triage
