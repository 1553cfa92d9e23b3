#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <atomic>
#include <numeric>

#include "base/buffer.h"
#include "base/error.h"
#include "base/magic_search.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/unicode.h"
#include "base/version.h"

namespace gpuship {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Bytes, ErrorsNameTheThingAndItsPlaceInTheFile) {
  const std::string file(64, 'x');
  const Bytes part = Bytes(file).slice(16, 8, "a part");
  EXPECT_THAT([&] { part.read<std::uint64_t>(4, "a count"); },
              ThrowsMessage<InputError>(HasSubstr("a count needs 8 bytes at offset 0x14")));
}

TEST(Bytes, HugeSizesDoNotWrap) {
  const std::string file(64, 'x');
  const Bytes bytes(file);
  EXPECT_THROW(bytes.slice(8, UINT64_MAX - 4, "x"), InputError);
  EXPECT_THROW(bytes.from(UINT64_MAX, "x"), InputError);
  EXPECT_THROW(bytes.table(0, std::uint64_t{1} << 58U, 64, "x"), InputError);
  EXPECT_THROW(bytes.c_string(0, "x"), InputError);
  EXPECT_TRUE(bytes.from(64, "x").empty());
}

TEST(Text, SizesAndCounts) {
  EXPECT_EQ(human_bytes(999), "999 B");
  EXPECT_EQ(human_bytes(999'600), "1.0 MB");
  EXPECT_EQ(human_bytes(628'200'000), "628 MB");
  EXPECT_EQ(counted(23984, "module"), "23,984 modules");
  EXPECT_EQ(in_words({"a", "b", "c", "d"}, 2), "a, b and 2 more");
}

TEST(Unicode, NothingThatSteersATerminalGetsThrough) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff"), R"(a\x1b[2J\x0a\xff)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xc0\xaf"), R"(\xc0\xaf)");
  EXPECT_EQ(printable("größe 核"), "größe 核");
}

TEST(Unicode, SavedTextComesOutAsUtf8) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_saved_text(Bytes("\xEF\xBB\xBFx"sv)), "x");
  EXPECT_EQ(decode_saved_text(Bytes("\xFF\xFEx\0\xE9\0\x3D\xD8\x00\xDE"sv)), "xé\U0001F600");
  EXPECT_EQ(decode_saved_text(Bytes("\xFE\xFF\0x\x68\x38"sv)), "x核");
  EXPECT_EQ(decode_saved_text(Bytes("\xFF\xFE\x3D\xD8\n\0\x3D\xD8"sv)), "\uFFFD\n\uFFFD");
  EXPECT_EQ(decode_saved_text(Bytes("\xFF\xFE"sv)), "");
  EXPECT_THROW(decode_saved_text(Bytes("x\0y\0"sv)), InputError);
  EXPECT_TRUE(has_byte_order_mark(Bytes("\xEF\xBB\xBF{}"sv)));
  EXPECT_FALSE(has_byte_order_mark(Bytes("{\0}\0"sv)));
}

TEST(Unicode, PairsOfSurrogatesSurviveTheEdgesOfBlocks) {
  using namespace std::string_view_literals;
  std::string saved = "\xFF\xFE";
  std::string text;
  for (int count = 0; count < 200'000; ++count) {
    saved += "\x3D\xD8\x00\xDE"sv;
    text += "\U0001F600";
  }
  EXPECT_TRUE(decode_saved_text(Bytes(saved)) == text);
}

TEST(Unicode, WidthIsInColumns) {
  EXPECT_EQ(display_width("sm_90"), 5);
  EXPECT_EQ(display_width("größe"), 5);
  EXPECT_EQ(display_width("核函数.so"), 9);
  EXPECT_EQ(display_width("e\u0301"), 1);
}

TEST(Text, OnlyStarsAndQuestionMarksAreWildcards) {
  EXPECT_TRUE(matches_glob("*/lib?.so*", "/a/b/libx.so"));
  EXPECT_TRUE(matches_glob("*<(int)[2]>+\\d", "k<(int)[2]>+\\d"));
  EXPECT_TRUE(matches_glob("a*?", "a\n\xff"));
  EXPECT_TRUE(matches_glob("*größe*", "die größe"));
  EXPECT_FALSE(matches_glob("*.so", "lib_so"));
  EXPECT_FALSE(matches_glob("*.so", "lib.so.1"));
  EXPECT_FALSE(matches_glob("lib", "lib.so"));
  EXPECT_FALSE(matches_glob("lib?", "lib"));
}

bool satisfies(std::string_view have, std::string_view need) {
  const auto ours = DriverVersion::parse(have);
  const auto theirs = DriverVersion::parse(need);
  if (!ours || !theirs) throw CommandError("no driver version");
  return ours->satisfies(*theirs);
}

TEST(DriverVersion, ABareBranchIsItsNewestRelease) {
  EXPECT_TRUE(satisfies("570", "570.26"));
  EXPECT_TRUE(satisfies("R570", "550.54.14"));
  EXPECT_TRUE(satisfies("570.124.06", "570.26"));
  EXPECT_FALSE(satisfies("575.51.02", "575.51.03"));
  EXPECT_FALSE(satisfies("565", "570.26"));
  EXPECT_TRUE(satisfies("525", "527.41"));
  EXPECT_FALSE(satisfies("526", "527.41"));
  EXPECT_FALSE(satisfies("525.60.13", "527.41"));
  EXPECT_FALSE(satisfies("573.48", "576.02"));
  for (const char* bad : {"", "12.4", "570.", "570..1", "570.1.2.3", "-570"})
    EXPECT_FALSE(DriverVersion::parse(bad)) << bad;
}

TEST(MagicSearch, AgreesWithAPlainSearch) {
  EXPECT_TRUE(rc::check([] {
    const Magics magics = {"abca",
                           "\xff"
                           "bcb",
                           "cccc",
                           "abcab",
                           "bbbb",
                           "caaa"};
    const auto text = *rc::gen::scale(
        4, rc::gen::container<std::string>(rc::gen::element('a', 'b', 'c', '\xff')));
    std::vector<std::uint64_t> expected;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (std::ranges::any_of(magics,
                              [&](auto magic) { return text.substr(at).starts_with(magic); }))
        expected.push_back(at);
    }
    // Cut in two, as the work is cut between threads.
    const std::size_t middle = text.size() / 3;
    std::vector<std::uint64_t> found = find_magics(Bytes(text), 0, middle, magics);
    std::ranges::copy(find_magics(Bytes(text), middle, text.size(), magics),
                      std::back_inserter(found));
    RC_ASSERT(found == expected);
    const std::string padded = std::string(middle, ' ') + text;
    RC_ASSERT(find_any_of_four(Bytes(padded), "xyc\xff") == padded.find_first_of("xyc\xff"));
  }));
}

TEST(ThreadPool, NestedLoopsRunEachIndexOnce) {
  ThreadPool pool(6);
  std::vector<std::atomic<int>> hits(900);
  pool.for_each(30, [&](std::size_t outer) {
    pool.for_each(30, [&](std::size_t inner) { ++hits[(outer * 30) + inner]; });
  });
  EXPECT_EQ(std::ranges::count(hits, 1, [](const auto& hit) { return hit.load(); }), 900);
}

TEST(ThreadPool, TheLowestFailingIndexIsReported) {
  ThreadPool pool(6);
  const auto fail_from_seven = [](std::size_t index) {
    if (index >= 7) throw InputError("index {}.", index);
  };
  for (int round = 0; round < 200; ++round) {
    EXPECT_THAT([&] { pool.for_each(50, fail_from_seven); },
                ThrowsMessage<InputError>(HasSubstr("index 7.")));
  }
}

TEST(Workspace, WhatDoesNotFitInMemoryIsKeptWholeOnDisk) {
  Workspace workspace(kMiB);
  std::vector<Buffer> held;
  for (std::uint8_t value = 1; value <= 6; ++value) {
    held.push_back(
        workspace.fill(400 * kKiB, [&](MutableBytes out) { std::ranges::fill(out, value); }));
  }
  for (std::size_t index = 0; index < held.size(); ++index) {
    EXPECT_EQ(held[index].bytes().text(), std::string(400 * kKiB, static_cast<char>(index + 1)));
  }
  std::uint64_t left = 3 * kMiB;
  const Buffer collected = workspace.collect(left, [&](MutableBytes out) {
    const std::uint64_t count = std::min<std::uint64_t>(left, out.size());
    std::ranges::fill(out, 'z');
    left -= count;
    return count;
  });
  EXPECT_EQ(collected.bytes().text(), std::string(3 * kMiB, 'z'));
}

}  // namespace
}  // namespace gpuship
