#include <gmock/gmock.h>

#include "base/error.h"
#include "models.h"
#include "slim/judge.h"

namespace gpuship::test {
namespace {

Binary library_of(std::string_view images) {
  return {.path = "lib.so",
          .format = FileFormat::library,
          .host = "x86-64",
          .modules = {module_of(images)}};
}

TEST(Slim, TheWholeInputMustKeepItsVerdict) {
  const Inventory input{.artifact = "lib.so", .binaries = {library_of("sm_80 sm_90 compute_80")}};
  const auto judge = [&](std::string_view images) {
    slim::Report report{.files = {{"lib.so", 2, 1}}};
    report.files.front().binaries = {library_of(images)};
    const slim::Options options{{gpu("h100")}};
    slim::judge_result(input, slim::judge_input(input, options, tables()),
                       slim::Plan(input, options), tables(), report);
    return report.gpus.at(0).after.verdict;
  };
  EXPECT_EQ(judge("sm_90"), compat::Verdict::native);
  EXPECT_THAT(
      [&] { judge("compute_80"); },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("was native, and would be jit")));
}

}  // namespace
}  // namespace gpuship::test
