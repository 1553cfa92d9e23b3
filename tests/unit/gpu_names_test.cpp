#include <gmock/gmock.h>

#include <set>

#include "base/error.h"
#include "compat/min_driver.h"
#include "models.h"

namespace gpuship::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string names(const std::string& typed) {
  std::vector<std::string> found;
  for (const Device& device : catalog::parse_gpus({typed}, tables())) found.push_back(device.name);
  return join(found, " ");
}

TEST(GpuNames, TakesWhatToolsPrint) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"NVIDIA H100 80GB HBM3", "h100"},
      {"NVIDIA A100-SXM4-40GB", "a100"},
      {"Tesla T4", "t4"},
      {"NVIDIA GeForce RTX 4090 Laptop GPU", "rtx4090"},
      {"RTX 4090", "rtx4090"},
      {"4090", "rtx4090"},
      {"NVIDIA RTX 6000 Ada Generation", "rtx6000ada"},
      {"Quadro RTX 6000", "quadrortx6000"},
      {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "rtxpro6000"},
      {"NVIDIA GB10", "spark"},
      {"DGX Spark", "spark"},
      {"NVIDIA GH200 480GB", "gh200"},
      {"NVIDIA H100 NVL", "h100"},
      {"NVIDIA A10G", "a10g"},
      {"Tesla V100-PCIE-32GB", "v100"},
      {"Orin (nvgpu)", "orin"},
      {"Jetson AGX Thor", "thor"},
      {"NVIDIA A100 80GB PCIe MIG 1g.10gb", "a100"},
      {"gb200", "gb200"},
      {"980", "gtx980"}};
  for (const auto& [typed, name] : cases) EXPECT_EQ(names(typed), name) << typed;
}

TEST(GpuNames, TakesCapabilitiesInEverySpelling) {
  for (const char* typed :
       {"9.0", "90", "sm_90", "SM90", "sm_90a", "compute_90", "9.0+PTX", "90-real", " 9.0a "}) {
    EXPECT_EQ(names(typed), "sm_90") << typed;
  }
  EXPECT_EQ(names("10.0,100,12.1,sm_130"), "sm_100 sm_121 sm_130");
}

TEST(GpuNames, ListsKeepTheirOrderAndDropRepeats) {
  EXPECT_EQ(names("h100; t4,,H100\uFF1Ba100,"), "h100 t4 a100");
  EXPECT_EQ(names("ampere"), "sm_80 sm_86");
}

TEST(GpuNames, RefusesWhatItCannotRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"h1O0", "did you mean h100?"}, {"rxt4090", "did you mean rtx4090?"},
      {"t4 a100", "t4,a100"},         {"9", "unknown GPU"},
      {"9.10", "unknown GPU"},        {"9.00", "unknown GPU"},
      {"nvidia", "unknown GPU"},      {" , ", "empty"}};
  for (const auto& row : cases) {
    EXPECT_THAT([&] { names(row.first); }, ThrowsMessage<CommandError>(HasSubstr(row.second)))
        << row.first;
  }
}

TEST(Catalog, EveryProductIsFoundByItsLabelAndHasACapability) {
  std::set<std::string> seen;
  for (const catalog::Product& product : tables().products) {
    EXPECT_EQ(names(product.label), product.name);
    EXPECT_TRUE(compat::gpu_requirement(tables().device(product)).exact) << product.name;
    EXPECT_TRUE(seen.insert(product.name).second) << product.name;
    for (const std::string& alias : product.aliases) EXPECT_EQ(names(alias), product.name);
  }
}

TEST(Catalog, EverySharedNameIsRefusedAndEveryInstanceHasItsGpu) {
  for (const catalog::SharedName& row : tables().shared_names) {
    // Both vendors may have the number, and "820m" is a Radeon's own name.
    const char* brand = gpu(row.gpus.front()).vendor == Vendor::amd ? "AMD " : "NVIDIA ";
    EXPECT_THAT([&] { names(brand + row.name); },
                ThrowsMessage<CommandError>(HasSubstr(gpu(row.gpus.back()).name)));
  }
  for (const catalog::Instance& row : tables().instances) {
    const Device found = gpu(replace_all(replace_all(row.pattern, "*", "24"), "?", "5"));
    EXPECT_EQ(found.name, names(row.gpu)) << row.pattern;
    EXPECT_NE(found.host, "") << row.pattern;
  }
}

TEST(Catalog, EveryRowHasASource) {
  const auto all_sourced = [](const auto& rows) {
    return std::ranges::none_of(rows, [](const auto& row) { return row.source.empty(); });
  };
  EXPECT_TRUE(all_sourced(tables().capabilities));
  EXPECT_TRUE(all_sourced(tables().chips));
  EXPECT_TRUE(all_sourced(tables().products));
  EXPECT_TRUE(all_sourced(tables().shared_names));
  EXPECT_TRUE(all_sourced(tables().instances));
  EXPECT_TRUE(all_sourced(tables().releases));
  EXPECT_TRUE(all_sourced(tables().jetpacks));
}

TEST(Catalog, LaterReleasesNeedLaterDrivers) {
  const std::vector<catalog::Release>& releases = tables().releases;
  for (const catalog::Release& release : releases)
    EXPECT_EQ(release.driver_for(true).branch(), release.driver.branch()) << release.cuda.text();
  for (std::size_t index = 1; index < releases.size(); ++index) {
    EXPECT_GT(releases[index].driver.branch(), releases[index - 1].driver.branch());
    EXPECT_GE(releases[index].ptx, releases[index - 1].ptx);
  }
}

}  // namespace
}  // namespace gpuship::test
