#include "compat/select.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "compat/nvidia.h"
#include "findings/reasons.h"
#include "models.h"

namespace gpuship::test {
namespace {

using compat::Load;

std::string choice(const Module& module, const Device& device) {
  const compat::Selection selection = compat::select(module, device);
  if (selection.image != nullptr) return target_name(*selection.image);
  return selection.load == Load::unknown ? "unknown" : "none";
}

struct Case {
  const char* images;
  const char* gpu;
  const char* taken;
};

void expect_choices(const std::vector<Case>& cases) {
  for (const Case& row : cases) {
    EXPECT_EQ(choice(module_of(row.images), gpu(row.gpu)), row.taken)
        << row.images << " on " << row.gpu;
  }
}

TEST(Select, TakesWhatAnH100WasSeenToTake) {
  expect_choices({{"sm_90 sm_90a", "h100", "sm_90a"},
                  {"sm_90a sm_90", "h100", "sm_90a"},
                  {"compute_90 compute_90a", "h100", "compute_90a"},
                  {"compute_90a compute_90", "h100", "compute_90a"},
                  {"sm_90 compute_90a", "h100", "sm_90"},
                  {"compute_75 compute_80", "h100", "compute_80"},
                  {"compute_80 compute_75", "h100", "compute_80"},
                  {"compute_80 compute_100", "h100", "compute_80"},
                  {"compute_80 compute_90@9.2", "h100", "compute_90"},
                  {"", "h100", "none"}});
}

TEST(Select, CubinsRunOnLaterMinorsOnly) {
  expect_choices({{"sm_80 sm_86", "rtx4090", "sm_86"},
                  {"sm_86", "a100", "none"},
                  {"sm_70", "t4", "sm_70"},
                  {"sm_89", "h100", "none"},
                  {"sm_100", "rubin", "sm_100"},
                  {"sm_100", "rtx5090", "none"},
                  {"sm_80 compute_89", "rtx4090", "sm_80"}});
}

TEST(Select, SuffixedTargetsStayInTheirPlace) {
  expect_choices({{"sm_100a", "b300", "none"},
                  {"sm_100f", "b300", "sm_100f"},
                  {"sm_103f", "b200", "none"},
                  {"sm_120a", "spark", "none"},
                  {"sm_120f", "spark", "sm_120f"},
                  {"compute_90a", "b200", "none"},
                  {"compute_100f", "rubin", "compute_100f"},
                  {"compute_100f", "thor", "none"},
                  {"compute_100f", "rtx5090", "none"},
                  {"compute_100", "thor", "compute_100"}});
}

TEST(Select, JetsonsShareNoMachineCode) {
  expect_choices({{"sm_87", "rtx4090", "none"},
                  {"sm_50", "nano", "none"},
                  {"sm_70", "xavier", "none"},
                  {"sm_72", "t4", "none"},
                  {"sm_101", "b300", "none"},
                  {"sm_100", "10.1", "none"},
                  {"sm_87", "orin", "sm_87"},
                  {"compute_87", "h100", "compute_87"}});
}

TEST(Select, ConflictingReportsGiveUnknownUnlessPtxSettlesIt) {
  expect_choices({{"sm_80", "orin", "unknown"},
                  {"sm_80 compute_80", "orin", "compute_80"},
                  {"sm_75", "orin", "none"},
                  {"sm_101", "thor", "unknown"},
                  {"sm_101a", "thor", "unknown"},
                  {"sm_110", "10.1", "unknown"}});
  EXPECT_THAT(compat::select(module_of("sm_80"), gpu("orin")).obstacle.subject,
              testing::HasSubstr("JetPack"));
}

TEST(Select, AnImageThatIsNotUnderstoodNeverRunsAndNeverFails) {
  Module module = module_of("sm_80 sm_90");
  module.images[1].not_understood = "new flags";
  EXPECT_EQ(choice(module, gpu("h100")), "unknown");
  EXPECT_EQ(choice(module, gpu("a100")), "sm_80");
}

Module random_module() {
  const std::vector<std::string> pool = {
      "sm_75",      "sm_80",       "sm_86",        "sm_87",       "sm_90",  "sm_90a",
      "sm_100",     "sm_100a",     "sm_100f",      "sm_101",      "sm_120", "compute_75",
      "compute_80", "compute_90a", "compute_100f", "compute_120", "lto_80"};
  return module_of(join(
      *rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pool))),
      " "));
}

Device random_gpu() {
  return tables().device(*rc::gen::resize(100, rc::gen::inRange(70U, 135U)));
}

TEST(SelectProperty, TheOrderOfImagesDoesNotMatter) {
  EXPECT_TRUE(rc::check([] {
    Module module = random_module();
    const Device device = random_gpu();
    const std::string before = choice(module, device);
    std::ranges::reverse(module.images);
    RC_ASSERT(choice(module, device) == before);
  }));
}

TEST(SelectProperty, TheChosenImageAloneIsEnough) {
  EXPECT_TRUE(rc::check([] {
    const Module module = random_module();
    const Device device = random_gpu();
    const Image* chosen = compat::select(module, device).image;
    if (chosen == nullptr) return;
    RC_ASSERT(chosen->target.sm <= device.sm);
    RC_ASSERT(choice({.images = {*chosen}}, device) == target_name(*chosen));
  }));
}

std::string driver_for(const Image& picked, const std::string& name) {
  compat::Requirement requirement = compat::gpu_requirement(gpu(name));
  requirement.raise_to(compat::image_requirement(picked, tables()));
  const auto driver = compat::oldest_driver(requirement, tables());
  return (driver ? driver->text() : "?") + ": " + findings::describe(requirement.need);
}

TEST(MinimumDriver, IsTheHighestOfItsCauses) {
  Image cubin = image("sm_80");
  cubin.toolkit = Version{12, 9};
  EXPECT_EQ(driver_for(cubin, "a100"), "525.60.13: built with CUDA 12");
  cubin.payload.compression = Compression::lz4;
  EXPECT_EQ(driver_for(cubin, "a100"), "525.60.13: built with CUDA 12");
  cubin.payload.compression = Compression::zstd;
  EXPECT_EQ(driver_for(cubin, "a100"), "550.54.14: zstd-compressed images");
  EXPECT_EQ(driver_for(image("compute_80@8.8"), "h100"), "575.51.03: PTX ISA 8.8");
  EXPECT_EQ(driver_for(image("compute_80@8.5"), "h100"), "555.42.02: PTX ISA 8.5");
  EXPECT_EQ(driver_for(image("compute_80@8.0"), "b200"), "570.26: first driver for this GPU");
}

TEST(MinimumDriver, IsNotGuessedBeyondTheTables) {
  EXPECT_THAT(driver_for(image("compute_80@19.0"), "h100"), testing::StartsWith("?: PTX ISA 19.0"));
  EXPECT_EQ(driver_for(image("compute_80"), "17.0"), "?: this GPU is in no table");
}

}  // namespace
}  // namespace gpuship::test
