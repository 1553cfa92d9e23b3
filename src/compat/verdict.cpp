#include "compat/verdict.h"

#include <array>

namespace gpuship::compat {

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames = {"native", "jit", "partial", "none", "unknown"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

unsigned gravity_of(Verdict verdict) {
  constexpr std::array kRanks = {4U, 3U, 1U, 0U, 2U};
  return kRanks.at(static_cast<std::size_t>(verdict));
}

Decision decide(const Evidence& evidence) {
  const bool some_fail = evidence.any_loads && evidence.failure;
  const bool none_load = !evidence.any_loads && !evidence.doubt && !evidence.undecidable;
  const bool container = evidence.container_refused || evidence.container_in_doubt;

  // What was not read could supply any code, but it cannot mend a gap in what was.
  if (evidence.unreadable && (!some_fail || container))
    return {Verdict::unknown, Reason::unreadable};
  if (evidence.may_go_unused && (evidence.blocker || none_load))
    return {Verdict::unknown, Reason::host_code_picks};
  if (evidence.blocker) return {Verdict::none, *evidence.blocker};
  if (evidence.undecidable) return {Verdict::unknown, *evidence.undecidable};
  if (none_load) return {Verdict::none, evidence.failure.value_or(Reason::no_code)};
  if (evidence.useless) return {Verdict::none, *evidence.useless};
  if (evidence.container_refused) return {Verdict::none, Reason::image_refuses_driver};
  if (evidence.container_in_doubt) return {Verdict::unknown, Reason::image_may_fail};
  if (evidence.any_loads && evidence.failure) return {Verdict::partial, *evidence.failure};
  if (evidence.doubt) return {Verdict::unknown, *evidence.doubt};
  if (evidence.jit) return {Verdict::jit, *evidence.jit};
  return {Verdict::native, evidence.remark};
}

}  // namespace gpuship::compat
