#include "base/paths.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <filesystem>

#include "base/source_text.h"
#include "base/text.h"

namespace gpuship {
namespace {

std::string any_path() {
  const auto names = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("a", "b.c", ".", "..")));
  return (*rc::gen::arbitrary<bool>() ? "/" : "") + join(names, "/");
}

TEST(Paths, AreMadeNormalAsTheStandardLibraryDoes) {
  EXPECT_TRUE(rc::check([] {
    const std::string path = any_path();
    std::string expected = std::filesystem::path(path).lexically_normal();
    if (expected.size() > 1 && expected.ends_with('/')) expected.pop_back();
    RC_ASSERT(normal_path(path) == expected);
  }));
}

TEST(Paths, ARelativeTargetLeadsToItsFile) {
  EXPECT_TRUE(rc::check([] {
    const std::string link = normal_path("/" + any_path() + "/link");
    const std::string target = normal_path("/" + any_path());
    RC_ASSERT(normal_path(path_in(parent_of(link), relative_target(link, target))) == target);
  }));
}

TEST(Paths, TheRootIsItsOwnParent) {
  EXPECT_EQ(parent_of("/a"), "/");
  EXPECT_EQ(parent_of("/"), "/");
  EXPECT_EQ(parent_of("a"), "");
}

TEST(Paths, AFolderHoldsNoSiblingWithALongerName) {
  EXPECT_TRUE(is_within("/a/site", "/a/site/"));
  EXPECT_TRUE(is_within("/a/site/x", "/"));
  EXPECT_FALSE(is_within("/a/site2", "/a/site"));
  EXPECT_FALSE(is_within("/a", ""));
}

TEST(PowerShell, WhatItWouldReadOtherwiseIsQuoted) {
  EXPECT_EQ(powershell_word("a100,h100"), "a100,h100");
  EXPECT_EQ(powershell_word("8.0,9.0"), "'8.0,9.0'");
  EXPECT_EQ(powershell_word("-a.b"), "'-a.b'");
  EXPECT_EQ(powershell_word("it's $x"), "'it''s $x'");
  EXPECT_EQ(powershell_word(""), "''");
}

}  // namespace
}  // namespace gpuship
