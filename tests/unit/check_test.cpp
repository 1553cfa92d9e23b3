#include "findings/check.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <deque>

#include "compat/name_clues.h"
#include "models.h"

namespace gpuship::test {
namespace {

constexpr std::string_view kGeneral = "sm_75 sm_80 sm_90 sm_100 sm_120";

class Check : public testing::Test {
 protected:
  Check() { add_file("lib.so"); }

  void add_file(const std::string& path, const std::string& host = "x86-64") {
    inventory_.binaries.push_back({.path = path, .format = FileFormat::library, .host = host});
  }

  Module& add(std::string_view images, std::string_view kernels, Role role = Role::registered) {
    Module& module = inventory_.binaries.back().modules.emplace_back(module_of(images));
    module.role = role;
    for (const std::string_view name : split(kernels, " "))
      module.kernel_names.emplace_back(names_.emplace_back(name));
    if (kernels.empty()) module.content = Content::nothing;
    return module;
  }

  void add_general(int count) {
    for (int index = 0; index < count; ++index) add(kGeneral, fmt::format("general{}", index));
  }

  void add_loose(const std::string& path, std::string_view images, std::string_view kernels) {
    add_file(path, "");
    add(images, kernels, Role::loose);
  }

  // The verdict, then each error and warning: "partial error:module-gap".
  std::string on(const std::string& name, const std::string& driver = "") const {
    std::vector<DriverVersion> drivers;
    if (const auto named = DriverVersion::parse(driver)) drivers.push_back(*named);
    const findings::Report report = findings::check(inventory_, {{{gpu(name)}}, drivers}, tables());
    std::string text(name_of(report.results.at(0).judgement.verdict));
    for (const Finding& finding : report.findings) {
      if (finding.severity != Severity::note)
        text += fmt::format(" {}:{}", name_of(finding.severity), name_of(finding.code));
    }
    return text;
  }

  std::vector<std::string_view> rules_on(const std::string& name) const {
    std::vector<std::string_view> rules;
    for (const Finding& finding : findings::check(inventory_, {{{gpu(name)}}}, tables()).findings) {
      for (const FiredRule& rule : finding.rules) rules.push_back(rule.name);
    }
    return rules;
  }

 private:
  Inventory inventory_{.artifact = "pkg"};
  std::deque<std::string> names_;
};

TEST_F(Check, ADroppedTargetIsAnErrorInAFileOfAnySize) {
  add("sm_75 sm_80 sm_100 sm_120", "forgotten");
  add_general(2);
  EXPECT_EQ(on("h100"), "partial error:module-gap");
  add_general(200);
  EXPECT_EQ(on("h100"), "partial error:module-gap");
  EXPECT_EQ(on("a100"), "native");
}

TEST_F(Check, AListThatStartsAtBlackwellIsAMistakeToo) {
  add_general(2);
  add("sm_100 sm_120", "forgotten");
  EXPECT_EQ(on("h100"), "partial error:module-gap");
}

TEST_F(Check, AGapThatCouldBeMeantIsAWarningButNotRuns) {
  add_general(2);
  add("sm_90a", "fast");
  EXPECT_EQ(on("a100"), "partial warning:module-gap");
  add("sm_80 sm_90 sm_100 sm_120", "bf16");
  EXPECT_EQ(on("t4"), "partial warning:module-gap warning:module-gap");
}

TEST_F(Check, AProbeKernelDoesNotShowThatALargeFileIsMeantForAGpu) {
  for (int index = 0; index < 40; ++index) add("sm_80 sm_90", fmt::format("work{}", index));
  add(kGeneral, "probe");
  EXPECT_EQ(on("t4"), "none error:module-gap");
  add(kGeneral, "probe");
  EXPECT_EQ(on("t4"), "none error:module-gap");
  add_general(1);
  EXPECT_EQ(on("t4"), "partial warning:module-gap");
}

TEST_F(Check, HealthyModulesDoNotExcuseALowerBound) {
  add_general(40);
  add("sm_90 sm_100 sm_120", "clusters");
  EXPECT_EQ(on("a100"), "partial warning:module-gap");
}

TEST_F(Check, OneTemplateSpreadOverManyFilesHidesNoGap) {
  add(kGeneral, "_Z4gemmILi1EEvv");
  add(kGeneral, "_Z4gemmILi2EEvv");
  add("sm_80", "_Z4gemmILi3EEvv");
  EXPECT_EQ(on("h100"), "partial error:module-gap");
}

TEST_F(Check, PerTargetVersionsOfAKernelCoverForEachOther) {
  add("sm_80", "gemm_sm80");
  add("sm_90a", "gemm_sm90");
  EXPECT_EQ(on("h100"), "native");
  EXPECT_EQ(on("a100"), "native");
  EXPECT_EQ(on("b200"), "none error:no-code");
}

TEST_F(Check, AFileThatSharesATargetIsNoReplacement) {
  add_general(2);
  add("sm_80 sm_90", "_Z4gemmILi1EEvv");
  add("sm_80", "_Z4gemmILi2EEvv");
  EXPECT_EQ(on("h100"), "partial error:module-gap");
}

TEST_F(Check, ACatchAllVersionCoversForPerTargetOnesAndTheOtherWayRound) {
  add_general(2);
  add("sm_80", "_Z4gemmILi80EEvv");
  add("sm_90 compute_75", "_Z4gemmILi0EEvv");
  EXPECT_EQ(on("h100"), "native");
  EXPECT_EQ(on("a100"), "native");
  EXPECT_EQ(on("t4"), "jit warning:jit-only");
}

TEST_F(Check, KernelsForRetiredGpusAreDoubtfulOnlyInAFileThatDispatches) {
  add("sm_50 sm_60", "legacy");
  add_general(2);
  EXPECT_EQ(on("h100"), "partial error:module-gap");
  add_general(30);
  EXPECT_EQ(on("h100"), "partial error:module-gap");
  add("sm_80", "gemm_sm80");
  add("sm_90a", "gemm_sm90");
  EXPECT_EQ(on("h100"), "native warning:module-gap");
}

TEST_F(Check, DispatchDoesNotExcuseCodeThatEveryOtherGpuGets) {
  for (int index = 0; index < 50; ++index) {
    add(index % 2 == 0 ? "sm_80" : "sm_90",
        fmt::format("k{}_sm{}", index, index % 2 == 0 ? 80 : 90));
    add("sm_80 sm_90 compute_90", fmt::format("portable{}", index));
  }
  add("sm_80 sm_90", "everywhere");
  EXPECT_THAT(on("b200"), testing::StartsWith("partial error:module-gap"));
  EXPECT_THAT(rules_on("b200"), testing::Contains("dropped-target"));
}

TEST_F(Check, ANameDoesNotExcuseTheGpuThatItNames) {
  add_general(5);
  add("sm_80", "conv_sm90");
  add("sm_100a", "gemm_sm100");
  EXPECT_EQ(on("h100"), "partial error:module-gap");
}

TEST_F(Check, OneHelperKernelDoesNotMakeAFileRun) {
  add("compute_75", "helper");
  for (int index = 0; index < 12; ++index) add("sm_90a", fmt::format("attention{}_sm90", index));
  EXPECT_EQ(on("a100"), "partial error:module-gap warning:jit-only");
}

TEST_F(Check, AFamilyHoleIsNamedAsSuch) {
  add_general(2);
  add("sm_100a", "gemm");
  EXPECT_EQ(on("b300"), "partial warning:family-hole");
  add("sm_103a", "gemm");
  EXPECT_EQ(on("b300"), "native");
}

TEST_F(Check, OnlyAVendorsLibraryMayHaveAnyTargetLists) {
  const auto add_code = [&] {
    add_general(30);
    for (const char* first : {"50", "60", "70", "75", "80"}) {
      for (const char* second : {"86", "89", "100", "120"})
        add(fmt::format("sm_{} sm_{}", first, second), fmt::format("k{}x{}", first, second));
    }
  };
  add_file("libcublas.so.13");
  add_code();
  EXPECT_EQ(on("h100"), "native");
  add_file("libcublas_wrapper.so");
  add_code();
  EXPECT_EQ(on("h100"), "partial error:module-gap");
}

TEST_F(Check, AVendorsStaticLibraryExcusesItsOwnModulesAlone) {
  add_general(3);
  add("sm_80", "cublas_first_sm80");
  add("sm_75 sm_80", "between");
  add("sm_90a", "cublas_last_sm90");
  EXPECT_EQ(on("h100"), "native warning:module-gap");
  add("sm_75 sm_80", "own");
  EXPECT_EQ(on("h100"), "partial error:module-gap warning:module-gap");
  add("sm_80 sm_90 sm_100 sm_120", "own_bf16");
  EXPECT_THAT(on("t4"), testing::StartsWith("partial"));
}

TEST_F(Check, ABandOfTargetsIsDoubtfulOnlyInAFileThatDispatches) {
  add_general(3);
  add("sm_80 sm_89", "quantized");
  EXPECT_EQ(on("h100"), "partial error:module-gap");
  add("sm_80", "gemm_sm80");
  add("sm_90a", "gemm_sm90");
  EXPECT_EQ(on("h100"), "partial warning:module-gap");
}

TEST_F(Check, ModulesWithoutKernelsNeitherFailNorCountAsSupport) {
  add("sm_75", "");
  EXPECT_EQ(on("t4"), "none error:no-gpu-code");
  add("sm_90", "real");
  EXPECT_EQ(on("h100"), "native");
  EXPECT_EQ(on("t4"), "none error:no-code");
}

TEST_F(Check, HostPickedCodeIsUnknownAndLowersNothing) {
  add("compute_75", "hidden", Role::host_picked);
  EXPECT_EQ(on("h100"), "unknown warning:no-verdict");
  add_file("other.so");
  add_general(1);
  EXPECT_EQ(on("h100"), "native");
}

TEST_F(Check, FilesThatDisagreeGivePartial) {
  add_general(1);
  add_file("other.so");
  add("sm_80", "old");
  EXPECT_EQ(on("h100"), "partial error:no-code");
}

TEST_F(Check, AProductBringsItsHost) {
  add_general(1);
  EXPECT_EQ(on("gh200"), "none error:host-mismatch");
  EXPECT_EQ(on("b300"), "native");
  EXPECT_EQ(on("12.1"), "native");
  add_file("arm/lib.so", "aarch64");
  add_general(1);
  EXPECT_EQ(on("gh200"), "native");
}

TEST_F(Check, AnOldDriverFailsOnlyTheModulesThatNeedANewOne) {
  add("sm_90", "plain");
  add("sm_80 compute_80@8.8", "marlin");
  EXPECT_EQ(on("h100", "570"), "partial error:driver-too-old");
  EXPECT_EQ(on("h100", "575"), "jit warning:jit-only");
  EXPECT_EQ(on("h100", "575.50"), "partial error:driver-too-old");
  EXPECT_THAT(on("h100", "520"), testing::StartsWith("none error:driver-too-old"));
}

TEST_F(Check, PtxNewerThanTheTablesIsNotPassedOnAStatedDriver) {
  add("compute_80@19.0", "future");
  EXPECT_EQ(on("h100", "580"), "none error:driver-too-old");
  EXPECT_EQ(on("h100", "990"), "unknown warning:not-understood");
}

TEST_F(Check, DriversDropOldGpus) {
  add("sm_70", "volta");
  EXPECT_EQ(on("v100", "580"), "native");
  EXPECT_EQ(on("v100", "590"), "none error:driver-too-new");
}

TEST_F(Check, AJetsonsOwnDriverNumberIsUnderstood) {
  add_file("arm.so", "aarch64");
  add("compute_87@8.5", "kernel");
  EXPECT_EQ(on("orin", "540.4.0"), "jit warning:jit-only");
  EXPECT_EQ(on("h100", "540.4.0"), "none error:driver-too-old");
}

TEST_F(Check, EachDeviceLinkIsJudgedWithItsOwnInputs) {
  add("sm_80", "a", Role::linked);
  add("sm_80 compute_80", "a", Role::prelink);
  add("sm_80", "b", Role::linked);
  add("sm_80", "b", Role::prelink);
  EXPECT_EQ(on("a100"), "native");
  EXPECT_EQ(on("h100"), "partial error:module-gap warning:jit-only");
}

TEST_F(Check, LooseFilesAreAlternatives) {
  add_loose("k/gemm_sm80.cubin", "sm_80", "g1");
  add_loose("k/gemm_sm90.cubin", "sm_90", "g2");
  EXPECT_EQ(on("h100"), "native");
  EXPECT_EQ(on("t4"), "none error:no-code");
  add_loose("k/attention_sm80.cubin", "sm_80", "attention");
  EXPECT_EQ(on("h100"), "partial warning:module-gap");
}

TEST_F(Check, StrayLooseFilesBesideALibraryAreOnlyAWarning) {
  add_general(1);
  add_loose("tests/old.cubin", "sm_50", "old");
  EXPECT_EQ(on("h100"), "native warning:no-code");
}

TEST_F(Check, AFindingNamesEachRuleThatFired) {
  add_general(30);
  add("sm_80", "forgotten");
  add("sm_100a", "fast");
  add("sm_100 sm_120", "late");
  add("sm_60", "legacy");
  add("sm_80", "gemm_sm80");
  add("sm_90a", "gemm_sm90");
  add("sm_120a", "moe_sm120");
  EXPECT_THAT(rules_on("h100"), testing::UnorderedElementsAre("dropped-target", "dispatched",
                                                              "replaced", "named-for-another-gpu"));
}

TEST_F(Check, AModuleThatMayBeInALinkThatCannotBeJudgedIsNotPassed) {
  add_general(1);
  add("sm_90", "a", Role::linked);
  add("sm_80", "a", Role::linked).images.front().not_understood = "something new";
  add("sm_100", "a", Role::prelink);
  EXPECT_EQ(on("h100"), "unknown warning:not-understood");
}

// A file that fails on a GPU must not come to run, nor an error go away, for more healthy modules.
void add_healthy_modules_to_a_random_library() {
  const std::vector<std::string> targets = {
      "sm_60",  "sm_70",   "sm_75",   "sm_80",  "sm_86",      "sm_90",     "sm_90a",
      "sm_100", "sm_100a", "sm_120f", "sm_120", "compute_80", "compute_90"};
  const std::vector<std::string> names = {"gemm",      "gemm_sm80", "gemm_sm90",
                                          "moe_sm100", "relu",      "add"};
  const Device device =
      gpu(*rc::gen::element<std::string>("t4", "a100", "h100", "b200", "b300", "rtx5090"));
  Inventory inventory{.artifact = "lib.so",
                      .binaries = {{.path = "lib.so", .format = FileFormat::library}}};
  std::deque<std::string> kept;
  const auto add = [&](std::string_view images, std::string kernel) {
    Module& module = inventory.binaries.front().modules.emplace_back(module_of(images));
    module.kernel_names = {kept.emplace_back(std::move(kernel))};
  };
  const auto judged = [&] {
    const findings::Report report = findings::check(inventory, {{{device}}}, tables());
    return std::pair(gravity_of(report.results.at(0).judgement.verdict),
                     std::ranges::count(report.findings, Severity::error, &Finding::severity) > 0);
  };
  const std::string healthy = fmt::format("sm_60 sm_70 {}", kGeneral);
  add(healthy, "first");
  for (int count = *rc::gen::inRange(1, 9); count > 0; --count) {
    const auto list = *rc::gen::resize(
        4, rc::gen::nonEmpty(
               rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(targets))));
    add(join(list, " "), *rc::gen::elementOf(names));
  }
  const auto [gravity, had_error] = judged();
  // Their kernels may be those of the others too, as a header's are.
  for (int count = *rc::gen::element(1, 17, 20, 200); count > 0; --count)
    add(healthy,
        *rc::gen::arbitrary<bool>() ? *rc::gen::elementOf(names) : fmt::format("more{}", count));
  const auto [new_gravity, has_error] = judged();
  RC_ASSERT(new_gravity <= gravity);
  RC_ASSERT(has_error || !had_error);
}

TEST(Verdicts, AddingHealthyModulesNeverImprovesThem) {
  EXPECT_TRUE(rc::check(add_healthy_modules_to_a_random_library));
}

TEST(NameClues, FindArchitectureWordsAndNothingElse) {
  const std::vector<std::pair<std::string, unsigned>> cases = {
      {"sm90_xmma_gemm", 90},
      {"N7cutlass4arch4Sm8012GemmShapeE", 80},
      {"MainloopSm100TmaSM80_CP", 100},
      {"ampere_sgemm", 80},
      {"gemm_sm_86", 86},
      {"trsm80_kernel", 0},
      {"adam_step", 0},
      {"_ZN3cub21CUB_200802_SM_800_9006ReduceE", 0},
      {"CUB_300001_SM_1000", 0},
      {"sm64", 0}};
  for (const auto& [name, sm] : cases)
    EXPECT_EQ(compat::named_capability(name, tables()), sm) << name;
}

}  // namespace
}  // namespace gpuship::test
