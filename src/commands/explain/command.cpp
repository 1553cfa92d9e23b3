#include "commands/explain/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commands/explain/report.h"
#include "compat/gap_rules.h"

namespace gpuship::explain {
namespace {

struct Flags {
  std::string code;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("CODE", &flags.code, "As in module-gap. Without it, all are listed");
}

const catalog::Explanation& find_code(const std::string& typed, const catalog::Catalog& catalog) {
  std::string code = lower_case(trim(typed));
  // As it is pasted from a report: "error[no-code]".
  if (code.ends_with(']')) code = code.substr(0, code.size() - 1).substr(code.find('[') + 1);
  std::ranges::replace(code, '_', '-');
  const auto found = std::ranges::find(catalog.explanations, code, &catalog::Explanation::code);
  if (found != catalog.explanations.end()) return *found;
  if (std::ranges::count(compat::gap_rule_names(), code) > 0)
    throw CommandError("{} is a rule about gaps, and no finding code; docs/gaps.md explains each",
                       code);
  std::vector<std::string> codes;
  codes.reserve(catalog.explanations.size());
  for (const catalog::Explanation& row : catalog.explanations) codes.push_back(row.code);
  const auto close = nearest(code, codes);
  throw CommandError(
      "unknown finding code \"{}\"; {}", typed,
      close ? fmt::format("did you mean {}?", *close) : "`gpuship explain` lists them");
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  Reporter(common).write(formats(),
                         {flags.code.empty() ? nullptr : &find_code(flags.code, catalog), catalog});
  return kClean;
}

}  // namespace

Command command() {
  return {"explain", "What a finding means", declare, run};
}

}  // namespace gpuship::explain
