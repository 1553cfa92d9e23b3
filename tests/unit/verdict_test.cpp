#include "compat/verdict.h"

#include <gmock/gmock.h>

namespace gpuship::test {
namespace {

compat::Evidence evidence_from(unsigned bits) {
  const auto next = [&] { return (std::exchange(bits, bits / 2) & 1U) != 0; };
  const auto cause = [&] {
    return next() ? std::optional<compat::Cause>(compat::Reason::no_code) : std::nullopt;
  };
  return {.any_loads = next(),
          .failure = cause(),
          .doubt = cause(),
          .jit = cause(),
          .blocker = cause(),
          .undecidable = cause(),
          .container_refused = next(),
          .container_in_doubt = next(),
          .unreadable = next(),
          .may_go_unused = next()};
}

TEST(Verdict, ItRunsOnlyIfSomethingLoadsAndNothingSpeaksAgainstIt) {
  for (unsigned bits = 0; bits < 1024; ++bits) {
    const compat::Evidence evidence = evidence_from(bits);
    const bool against = evidence.failure || evidence.doubt || evidence.blocker ||
                         evidence.undecidable || evidence.container_refused ||
                         evidence.container_in_doubt || evidence.unreadable;
    EXPECT_EQ(decide(evidence).verdict <= compat::Verdict::jit, evidence.any_loads && !against)
        << bits;
  }
}

TEST(Verdict, WhatWasNotAllReadIsNeverRuledOut) {
  for (unsigned bits = 0; bits < 1024; ++bits) {
    compat::Evidence evidence = evidence_from(bits);
    evidence.unreadable = true;
    evidence.blocker.reset();  // Only a file has one, and only a whole input is unreadable.
    EXPECT_NE(decide(evidence).verdict, compat::Verdict::none) << bits;
  }
}

}  // namespace
}  // namespace gpuship::test
