#pragma once

#include <functional>
#include <map>

#include "commands/triage/last_output.h"
#include "commands/triage/passages.h"
#include "commands/triage/passed_lines.h"
#include "commands/triage/published_sources.h"
#include "commands/triage/recorder.h"
#include "commands/triage/steps.h"

namespace gpuship::triage {

// Turns lines into events, and knows which block, test and command each belongs to.
class Scanner {
 public:
  // `passed` may be null.
  Scanner(const Rules& rules, const PassedLines* passed, Trace& trace)
      : rules_(rules),
        passed_(passed),
        matcher_(rules),
        trace_(trace),
        steps_(trace),
        recorder_(trace) {}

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
    bool announces = false;  // its heading ends in a colon, and no blank line has come
  };
  // The lines that go on from one that ends in a colon, or from a heading.
  struct Message {
    const Rule* heading = nullptr;
    std::uint64_t line = 0;  // of the event that collects them
    std::size_t indent = 0;
    unsigned lines = 0;
    bool awaited = true;      // the last one ended in a colon
    bool unfinished = false;  // it is in mid-sentence
  };

  // scanner.cpp
  void begin_step(std::uint64_t line);
  void begin_epoch();
  void take_form(const Line& line, Form form);
  void take_command(const Line& line);
  bool is_in_trouble();
  bool take_stage(const Line& line);
  bool take_statistics(std::string_view text);
  void take_plain(const Line& line);
  void apply(const Rule& rule, const Line& line);
  void apply_test(const Rule& rule, const Line& line);
  void apply_forgiveness(const Rule& rule, const Line& line);
  void apply_hint(const Rule& rule, const Line& line);
  void apply_consequence(const Rule& rule, const Line& line);
  void apply_cause(const Rule& rule, const Line& line);
  void forgive(const std::function<bool(const Event&)>& which);
  Event event_of(const Rule& rule, const Line& line);
  const Rule* match(std::string_view text);
  bool also_passed(std::string_view text) const {
    return passed_ != nullptr && passed_->contains(text);
  }

  // messages.cpp
  void open_block(Block kind, const Line& line, std::string target);
  void close_block();
  void follow_blocks(const Line& line, Form form);
  bool take_message(const Line& line, Form form, const Rule* rule);
  bool begin_message(const Line& line, const Rule* rule);
  void expect_message(const Rule& rule, const Line& line, const Event& kept);
  void join_message(Event& first, const Line& line);
  bool take_pytest_detail(const Line& line);
  void take_exception(const Line& line, const Rule* rule);
  void take_report_detail(const Line& line);
  void take_quote(const Line& line);
  void record_last_output(bool only_complaint);

  const Rules& rules_;
  const PassedLines* passed_;
  Matcher matcher_;
  Trace& trace_;
  StepFollower steps_;
  Recorder recorder_;
  WarningFolder warnings_;
  Passages passages_;
  PublishedSources sources_;
  LastOutput last_output_;
  std::string storage_;
  std::string english_;

  std::shared_ptr<Step> step_;
  OpenBlock block_;
  Message message_;
  std::string test_;
  std::string command_;
  std::map<unsigned, std::string> stage_titles_;
  std::unordered_set<unsigned> troubled_stages_;
  Quoted last_heading_;   // the last line that is not indented
  Quoted first_warning_;  // of this piece of work
  std::uint64_t epoch_ = 0;
  std::uint64_t blocks_ = 0;
  std::uint64_t cluster_ = 0;
  std::uint64_t work_ = 0;
  std::uint64_t plain_lines_ = 0;    // since the last event
  std::uint64_t tidying_until_ = 0;  // a line
  std::uint64_t last_detail_ = 0;
  bool compared_ = false;  // that detail is an assertion's, and quotes values
  bool unfinished_ = false;
  bool exited_ = false;
  bool gave_up_ = false;  // the whole job
  bool cancelled_ = false;
  bool winding_up_ = false;
};

}  // namespace gpuship::triage
