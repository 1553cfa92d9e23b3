#include "commands/triage/junit.h"

#include <expat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commands/triage/folding.h"
#include "commands/triage/recorder.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kLongestDetail = 64 * kKiB;
constexpr std::size_t kContextLines = 6;

std::string attribute(const XML_Char** attributes, std::string_view name) {
  for (; *attributes != nullptr; attributes += 2) {
    if (name == attributes[0]) return attributes[1];
  }
  return "";
}

class JunitReader {
 public:
  JunitReader(const Rules& rules, Trace& trace)
      : rules_(rules),
        matcher_(rules),
        recorder_(trace),
        parser_(XML_ParserCreate("UTF-8"), XML_ParserFree) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const XML_Char* name, const XML_Char** attributes) {
          static_cast<JunitReader*>(self)->open(name, attributes);
        },
        [](void* self, const XML_Char* name) { static_cast<JunitReader*>(self)->close(name); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const XML_Char* text, int length) {
      JunitReader& reader = *static_cast<JunitReader*>(self);
      if (reader.failure_line_ != 0 && reader.detail_.size() < kLongestDetail)
        reader.detail_.append(text, static_cast<std::size_t>(length));
    });
  }

  void add(std::string text, bool last) {
    // Test output has control characters, which XML forbids and many writers let through.
    std::ranges::replace_if(text, [](char c) { return c >= 0 && c < ' ' && !is_space(c); }, ' ');
    if (XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), last ? 1 : 0) ==
        XML_STATUS_OK)
      return;
    throw InputError("line {} is no XML: {}", line(),
                     XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }

  bool has_passes() const { return has_passes_; }
  std::uint64_t line() const { return XML_GetCurrentLineNumber(parser_.get()); }

 private:
  // Surefire writes a failure that a rerun got past as flakyFailure.
  static bool is_failure(std::string_view name) {
    return name == "failure" || name == "error" || name.ends_with("Failure") ||
           name.ends_with("Error");
  }

  void open(std::string_view name, const XML_Char** attributes) {
    if (name == "testcase") {
      const std::string suite = attribute(attributes, "classname");
      test_ = shortened((suite.empty() ? "" : suite + ".") + attribute(attributes, "name"),
                        kLongestQuoted);
      passed_ = true;
    } else if (name == "skipped") {
      passed_ = false;
    } else if (is_failure(name)) {
      passed_ = passed_ && name.starts_with("flaky");
      failure_line_ = line();
      detail_ = start_of(attribute(attributes, "message"), kLongestDetail) + "\n";
    }
  }

  void close(std::string_view name) {
    ++order_;
    if (name == "testcase" && passed_) {
      recorder_.note_pass(test_, line());
      has_passes_ = true;
    }
    if (is_failure(name) && failure_line_ != 0) record();
  }

  // Its message, unless a later line of it has a rule that knows more.
  void record() {
    const std::vector<std::string_view> lines = split(detail_, "\r\n");
    const auto said =
        std::ranges::find_if(lines, [](std::string_view each) { return !trim(each).empty(); });
    Event event{.rule = &rules_.named("test-detail"),
                .role = Role::error,
                .line = std::exchange(failure_line_, 0),
                .text = said == lines.end() ? test_ + " failed" : std::string(trim(*said)),
                .test = test_,
                .step = step_,
                .epoch = order_,
                .certain = true};
    for (const std::string_view each : lines) {
      const Rule* rule = matcher_.match(trim(each).substr(0, kLongestQuoted));
      if (rule != nullptr && rule->id == "comparison") break;
      const bool telling = rule != nullptr && rule->role <= Role::error &&
                           rule->role != Role::weak && rule->names_class &&
                           rule->kind != Class::change;
      if (!telling && (rule == nullptr || rule->role != Role::hint)) continue;
      event.rule = rule;
      if (telling) event.text = trim(each);
      break;
    }
    std::vector<Quoted>& context = recorder_.record(std::move(event)).context;
    for (const std::string_view each : lines) {
      if (context.size() < kContextLines && !trim(each).empty())
        context.push_back({0, abridged(each, kLongestQuoted)});
    }
  }

  const Rules& rules_;
  Matcher matcher_;
  Recorder recorder_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_;
  std::shared_ptr<Step> step_ = std::make_shared<Step>();
  std::string test_;
  std::string detail_;
  std::uint64_t failure_line_ = 0;
  std::uint64_t order_ = 0;
  bool passed_ = false;
  bool has_passes_ = false;
};

}  // namespace

bool is_junit(std::string_view start) {
  start = trim(start.substr(0, 4 * kKiB));
  return start.starts_with("<testsuite") ||
         ((start.starts_with("<?xml") || start.starts_with("<!--")) &&
          contains(start, "<testsuite"));
}

void read_junit(std::string_view start, const ByteSource& rest, const Rules& rules, Trace& trace) {
  JunitReader reader(rules, trace);
  reader.add(std::string(start.substr(start.find('<'))), false);
  std::vector<std::uint8_t> block(256 * kKiB);
  for (std::size_t count = block.size(); count == block.size();) {
    count = rest(block);
    reader.add(std::string(Bytes(block.data(), count).text()), count < block.size());
  }
  trace.lines = reader.line();
  trace.ended_well = trace.events.empty() && reader.has_passes();
}

}  // namespace gpuship::triage
