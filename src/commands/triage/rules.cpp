#include "commands/triage/rules.h"

#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/data_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/needed_file.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "commands/triage/phrases.h"
#include "commands/triage/word_finder.h"
#include "source/source.h"

namespace gpuship::triage {
namespace {

using namespace toml_row;
using Names = std::vector<std::string>;

constexpr std::array kClasses = {"unknown",        "change", "environment",
                                 "infrastructure", "flaky",  "gate"};
constexpr std::array kRoles = {"weak",       "suspect",     "error",      "banner", "summary",
                               "wrapper",    "exit",        "cancel",     "ignore", "success",
                               "forgiven",   "truncation",  "clean-up",   "hint",   "meaning",
                               "test-start", "test-passed", "test-failed"};
constexpr std::array kBlocks = {"none", "ninja", "indented", "message", "test", "above", "report"};

constexpr std::array kByPlace = {"flagged", "test-detail", "test-connection", "last-output",
                                 "fatal-warning"};

constexpr int kShortestWord = 3;
constexpr std::size_t kMostRemembered = 20'000;

template <typename Enum>
auto as_one_of(const auto& choices) {
  return [names = Names(choices.begin(), choices.end())](const toml::node& node) {
    const std::string word = replace_all(lower_case(trim(as_text(node))), "_", "-");
    const auto found = std::ranges::find(names, word);
    if (found == names.end())
      fail(node, fmt::format("\"{}\" is unknown; {}", as_text(node), suggestion(word, names)));
    return static_cast<Enum>(found - names.begin());
  };
}

// Bytes, since a log need not be UTF-8.
RE2::Options pattern_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

bool is_found(const RE2& pattern, std::string_view line) {
  return pattern.Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, nullptr, 0);
}

std::shared_ptr<const RE2> as_pattern(const toml::node& node) {
  auto pattern = std::make_shared<const RE2>(as_text(node), pattern_options());
  if (!pattern->ok()) fail(node, "this is no RE2 pattern: " + pattern->error());
  if (RE2::PartialMatch("", *pattern)) fail(node, "this pattern matches every line");
  return pattern;
}

Rule read_rule(const toml::table& table, std::string_view file) {
  const Row row(table, {"id", "pattern", "role", "class", "block", "vague", "overrides",
                        "unfinished", "aftermath", "applies-to", "because", "next", "example"});
  const auto flag = [&](const char* key) { return row.optional(key, as_flag).value_or(false); };
  Rule rule{.id = lower_case(trim(row.required("id", as_text))),
            .role = row.optional("role", as_one_of<Role>(kRoles)).value_or(Role::error),
            .kind = row.optional("class", as_one_of<Class>(kClasses)).value_or(Class::unknown),
            .names_class = table.contains("class"),
            .block = row.optional("block", as_one_of<Block>(kBlocks)).value_or(Block::none),
            .vague = flag("vague"),
            .overrides = flag("overrides"),
            .unfinished = flag("unfinished"),
            .aftermath = flag("aftermath"),
            .applies_to = row.list("applies-to", as_text),
            .because = row.text("because"),
            .next = row.text("next"),
            .examples = row.list("example", as_text),
            .place = fmt::format("{}:{}", file, table.source().begin.line)};
  rule.patterns = row.list("pattern", as_pattern);
  if (rule.patterns.empty() && std::ranges::count(kByPlace, rule.id) > 0) return rule;
  if (rule.patterns.empty() || rule.examples.empty())
    fail(table, R"(a rule needs "pattern" and "example")");
  for (const std::string& example : rule.examples) {
    if (!rule.matches(trim(example)))
      fail(table, fmt::format("the pattern does not match its example \"{}\"", example));
  }
  return rule;
}

void add_rules(std::string_view text, std::string_view file, std::vector<Rule>& rules) {
  const toml::table table = parse_toml(text);
  refuse_unknown_keys(table, {"rule"});
  const toml::node* rows = table.get("rule");
  if (rows == nullptr) return;
  if (!rows->is_array_of_tables()) fail(*rows, "write each rule as [[rule]]");
  const auto earlier = std::ssize(rules);
  for (const toml::node& row : *rows->as_array()) {
    Rule rule = read_rule(*row.as_table(), file);
    const auto same = std::ranges::find(rules, rule.id, &Rule::id);
    if (same != rules.end() && same - rules.begin() >= earlier)
      fail(row, "there is a rule \"" + rule.id + "\" already");
    if (same == rules.end()) rules.push_back(std::move(rule));
  }
}

}  // namespace

// RE2 says which words each pattern needs, and few lines have those of any.
struct Rules::Filter {
  re2::FilteredRE2 patterns{kShortestWord};
  Phrases phrases;
  WordFinder words;  // those of the patterns, and then the phrases
  int first_phrase = 0;
  std::vector<std::pair<const Rule*, const RE2*>> owners;
};

std::string_view name_of(Class kind) {
  return kClasses.at(static_cast<std::size_t>(kind));
}

bool Rule::matches(std::string_view text) const {
  return std::ranges::any_of(patterns, [&](const auto& each) { return is_found(*each, text); });
}

const Rule& Rule::meaning_of(std::string_view text) const {
  const auto found =
      std::ranges::find_if(meanings, [&](const Rule* each) { return each->matches(text); });
  return found == meanings.end() ? *this : **found;
}

std::string Rule::capture(const std::string& name, std::string_view text) const {
  for (const std::shared_ptr<const RE2>& pattern : patterns) {
    const auto group = pattern->NamedCapturingGroups().find(name);
    if (group == pattern->NamedCapturingGroups().end()) continue;
    std::vector<re2::StringPiece> found(static_cast<std::size_t>(group->second) + 1);
    if (pattern->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, found.data(),
                       group->second + 1))
      return {found.back().data(), found.back().size()};
  }
  return "";
}

Rules::Rules(const std::vector<std::string>& user_files) : filter_(std::make_unique<Filter>()) {
  for (const std::string& path : user_files) {
    in_needed_file("rules", path, [&] { add_rules(source::read_text(path, kMiB), path, rules_); });
  }
  for (Rule& rule : rules_) rule.of_user = true;
  for (const DataFile& file : data_files()) {
    if (file.name == "data/triage/phrases.toml") {
      at_place([&] { return file.name; }, [&] { filter_->phrases = Phrases(file.text); });
    } else if (file.name.starts_with("data/triage/")) {
      at_place([&] { return file.name; }, [&] { add_rules(file.text, file.name, rules_); });
    }
  }
  for (const Rule& rule : rules_) {
    if (rule.role == Role::meaning) {
      for (Rule& other : rules_) {
        if (std::ranges::count(rule.applies_to, other.id) > 0) other.meanings.push_back(&rule);
      }
      continue;
    }
    for (const std::shared_ptr<const RE2>& pattern : rule.patterns) {
      int index = 0;
      filter_->patterns.Add(pattern->pattern(), pattern_options(), &index);
      filter_->owners.emplace_back(&rule, pattern.get());
    }
  }
  std::vector<std::string> words;
  filter_->patterns.Compile(&words);
  filter_->first_phrase = static_cast<int>(words.size());
  std::ranges::move(filter_->phrases.words(), std::back_inserter(words));
  filter_->words = WordFinder(words);
}

Rules::~Rules() = default;

const Rule& Rules::named(std::string_view id) const {
  return rules_.at(
      static_cast<std::size_t>(std::ranges::find(rules_, id, &Rule::id) - rules_.begin()));
}

const Rule* Matcher::match(std::string_view line) {
  english_.clear();
  const bool foreign = find_words(line);
  const Rule* rule = first_match(line);
  // A user's rule is written in the language of that user's logs.
  if (!foreign || (rule != nullptr && rule->of_user)) return rule;
  english_ = rules_.filter_->phrases.in_english(line);
  find_words(english_);
  return first_match(english_);
}

bool Matcher::find_words(std::string_view line) {
  rules_.filter_->words.find(line, words_);
  return std::erase_if(words_, [&](int word) { return word >= rules_.filter_->first_phrase; }) > 0;
}

const Rule* Matcher::first_match(std::string_view line) {
  const Rules::Filter& filter = *rules_.filter_;
  if (candidates_.size() > kMostRemembered) candidates_.clear();
  const auto [known, fresh] = candidates_.try_emplace(
      std::string(Bytes(words_.data(), words_.size() * sizeof(int)).text()));
  if (fresh) {
    filter.patterns.AllPotentials(words_, &known->second);
    std::ranges::sort(known->second);
  }
  for (const int index : known->second) {
    const auto& [rule, pattern] = filter.owners[static_cast<std::size_t>(index)];
    if (is_found(*pattern, line)) return rule;
  }
  return nullptr;
}

std::vector<std::string> shadowed_examples(const Rules& rules) {
  std::vector<std::string> faults;
  Matcher matcher(rules);
  for (const Rule& rule : rules.all()) {
    for (const std::string& example : rule.examples) {
      const auto applied = std::ranges::find_if(rules.all(), [&](const Rule& each) {
        return std::ranges::count(each.meanings, &rule) > 0;
      });
      const Rule* first = applied != rules.all().end() ? &applied->meaning_of(trim(example))
                                                       : matcher.match(trim(example));
      if (first == &rule) continue;
      faults.push_back(fmt::format("{}: the example \"{}\" of {} goes to {}", rule.place, example,
                                   rule.id, first != nullptr ? first->id : "no rule"));
    }
  }
  return faults;
}

}  // namespace gpuship::triage
