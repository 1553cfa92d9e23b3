#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace re2 {
class RE2;
}

// What single lines mean. docs/triage.md describes each field; the rows are in data/triage/.
namespace gpuship::triage {

enum class Class : std::uint8_t { unknown, change, environment, infrastructure, flaky, gate };
std::string_view name_of(Class kind);

enum class Role : std::uint8_t {
  // What may be the cause, the surest last.
  weak,
  suspect,
  error,
  // What follows from one.
  banner,
  summary,
  wrapper,
  exit,
  cancel,
  // What says something about other lines.
  ignore,
  success,
  forgiven,
  truncation,
  clean_up,
  hint,
  meaning,
  test_start,
  test_passed,
  test_failed,
};

inline bool is_consequence(Role role) {
  return role >= Role::banner && role <= Role::cancel;
}

// Where the lines that belong to a line are.
enum class Block : std::uint8_t { none, ninja, indented, message, test, above, report };

struct Rule {
  std::string id;
  Role role = Role::error;
  Class kind = Class::unknown;
  bool names_class = false;  // even if that is `unknown`
  Block block = Block::none;
  bool of_user = false;
  bool vague = false;       // a line in its block may say more
  bool overrides = false;   // it spoils whatever else runs
  bool unfinished = false;  // other jobs of the same build go on after it
  bool aftermath = false;   // an earlier failure often leads to it
  std::vector<std::string> applies_to;
  std::string because;
  std::string next;
  std::vector<std::string> examples;
  std::string place;                                      // its file and line
  std::vector<std::shared_ptr<const re2::RE2>> patterns;  // any one of them
  std::vector<const Rule*> meanings;                      // that apply to it

  bool opens_block() const { return block != Block::none && block != Block::above; }
  bool matches(std::string_view text) const;
  // The first of its meanings that `text` has, or else itself.
  const Rule& meaning_of(std::string_view text) const;
  // The group of that name in `text`; empty if there is none.
  std::string capture(const std::string& name, std::string_view text) const;
};

class Rules {
 public:
  // The user's files come before the built-in rules. Throws CommandError, naming file and line.
  explicit Rules(const std::vector<std::string>& user_files);
  ~Rules();
  Rules(const Rules&) = delete;
  Rules& operator=(const Rules&) = delete;

  const std::vector<Rule>& all() const { return rules_; }
  const Rule& named(std::string_view id) const;

 private:
  friend class Matcher;
  struct Filter;

  std::vector<Rule> rules_;
  std::unique_ptr<Filter> filter_;
};

// For one thread.
class Matcher {
 public:
  explicit Matcher(const Rules& rules) : rules_(rules) {}

  // The first rule that matches, if any, once the phrases of other languages are in English.
  const Rule* match(std::string_view line);
  // The last line in that form; empty if it had no such phrase.
  const std::string& english() const { return english_; }

 private:
  // True if it has a phrase of another language.
  bool find_words(std::string_view line);
  const Rule* first_match(std::string_view line);

  const Rules& rules_;
  std::string english_;
  std::vector<int> words_;
  // The rules that can match a line, by the words that it has.
  std::unordered_map<std::string, std::vector<int>> candidates_;
};

// A sentence for each example that an earlier rule takes away from its own.
std::vector<std::string> shadowed_examples(const Rules& rules);

}  // namespace gpuship::triage
