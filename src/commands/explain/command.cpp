#include "commands/explain/command.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commands/explain/report.h"
#include "compat/gap_rules.h"
#include "formats/object/demangle.h"

namespace gpuship::explain {
namespace {

struct Flags {
  std::vector<std::string> words;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("CODE", &flags.words,
                  "A finding's code, as in module-gap, or an error's number or message,\n"
                  "as in 209. Without it, all codes are listed");
}

const catalog::Symptom* find_symptom(const std::string& typed, const catalog::Catalog& catalog) {
  std::vector<std::string> words;
  for (const std::string_view word : split(typed, " \t\r\n")) words.push_back(lower_case(word));
  const std::string text = join(words, " ");
  for (const catalog::Symptom& row : catalog.symptoms) {
    if (std::ranges::any_of(row.words,
                            [&](const std::string& each) { return contains(text, each); }))
      return &row;
  }
  static const RE2 numbered(R"((?:^|(?:error|status|code)\W{0,3})(\d+)\b)");
  std::string number;
  RE2::PartialMatch(text, numbered, &number);
  const auto found = std::ranges::find_if(catalog.symptoms, [&](const catalog::Symptom& row) {
    return std::ranges::count(row.numbers, number) > 0;
  });
  return found == catalog.symptoms.end() ? nullptr : &*found;
}

std::string symbol_in(const std::string& typed) {
  static const RE2 mangled(R"(\b(_Z\w+))");
  std::string symbol;
  return RE2::PartialMatch(typed, mangled, &symbol) ? object::demangle(symbol) : "";
}

Answer answer_for(const std::string& typed, const catalog::Catalog& catalog) {
  if (typed.empty()) return {nullptr, catalog};
  std::string code = lower_case(trim(typed));
  // As it is pasted from a report: "error[no-code]".
  if (code.ends_with(']')) code = code.substr(0, code.size() - 1).substr(code.find('[') + 1);
  std::ranges::replace(code, '_', '-');
  const auto found = std::ranges::find(catalog.explanations, code, &catalog::Explanation::code);
  if (found != catalog.explanations.end()) return {&*found, catalog};
  if (const catalog::Symptom* symptom = find_symptom(typed, catalog))
    return {nullptr, catalog, symptom, symbol_in(typed)};
  if (std::ranges::count(compat::gap_rule_names(), code) > 0)
    throw CommandError("{} is a rule about gaps, and no finding code; docs/gaps.md explains each",
                       code);
  std::vector<std::string> codes;
  codes.reserve(catalog.explanations.size());
  for (const catalog::Explanation& row : catalog.explanations) codes.push_back(row.code);
  const auto close = nearest(code, codes);
  if (!close && (contains(trim(typed), " ") || parse_number(code)))
    throw CommandError(
        "\"{}\" is no error that gpuship knows; `gpuship doctor` checks an environment", typed);
  throw CommandError(
      "unknown finding code \"{}\"; {}", typed,
      close ? fmt::format("did you mean {}?", *close) : "`gpuship explain` lists them");
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  Reporter(common).write(formats(), answer_for(join(flags.words, " "), catalog));
  return kClean;
}

}  // namespace

Command command() {
  return {"explain", "What a finding or an error message means", declare, run};
}

}  // namespace gpuship::explain
