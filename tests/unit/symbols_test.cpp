#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/nvidia/ptx.h"
#include "formats/object/demangle.h"

namespace gpuship {
namespace {

TEST(Demangle, FamiliesDropArgumentsAndBuildHashes) {
  EXPECT_EQ(object::family_name("_ZN2at6native13reduce_kernelILi512EEEvT_"),
            "at::native::reduce_kernel");
  EXPECT_EQ(object::family_name("_ZN2at18_GLOBAL__N__1a2b3c4fillEPf"), "at::fill");
  EXPECT_EQ(object::family_name("_ZL5scalePf"), "scale");
  EXPECT_EQ(object::family_name("__nv_static_5__1234__Z4fillPf"), "fill");
  EXPECT_EQ(object::family_name("plain_c_name"), "plain_c_name");
  EXPECT_EQ(object::family_name("_Z99short"), "_Z99short");
}

TEST(Demangle, TakesNamesAsLongAsCutlassMakesThem) {
  std::string symbol = "_Z1kI";
  for (int index = 0; index < 600; ++index) symbol += fmt::format("Li{}E", index);
  EXPECT_THAT(object::demangle(symbol + "Evv"), testing::EndsWith("598, 599>()"));
}

TEST(Demangle, LeavesANameThatWouldExpandWithoutEnd) {
  std::string symbol = "_Z1k1AIiiE";
  for (const char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVW"))
    symbol += fmt::format("S_IS{0}_S{0}_E", level);
  EXPECT_EQ(object::demangle(symbol), symbol);
}

std::string kernels_of(const std::string& body) {
  const std::string text = "// x\r\n.version 8.0\r\n.target sm_80, debug\r\n" + body;
  std::vector<std::string> names;
  for (const Kernel& kernel : nvidia::read_ptx(Bytes(text)).kernels)
    names.emplace_back(kernel.name);
  return join(names, " ");
}

TEST(Ptx, OnlyDefinedEntriesAreKernels) {
  EXPECT_EQ(kernels_of(".extern .entry other(.param .u32 a);\n"
                       "// .entry commented() {}\n"
                       ".global .u32 table[2] = {1, 2};\n"
                       ".func helper() { ret; }\n"
                       ".visible .entry first(.param .u64 p) .maxntid 32 { { /* } */ } // }\n"
                       "  .pragma \"}\"; ret; }\n"
                       ".entry $second\n{ ret; }"),
            "first $second");
}

TEST(Ptx, TextThatStopsInsideAKernelIsCutShort) {
  EXPECT_THROW(kernels_of(".entry k() { ret;"), InputError);
  EXPECT_THROW(kernels_of(".entry k(.param"), InputError);
}

}  // namespace
}  // namespace gpuship
