#include "compat/catalog/product_key.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace gpuship::catalog {
namespace {

using Words = std::span<const std::string_view>;

bool has(Words words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

std::string plain_text(std::string_view text) {
  std::string lower = replace_all(replace_all(lower_case(text), "max-q", "maxq"), "pci-e", "pcie");
  for (const char* space : {"\u00A0", "\u00AE", "\u2122", "(r)"})
    lower = replace_all(lower, space, " ");
  return lower;
}

std::vector<std::string_view> words_of(std::string_view plain) {
  return split(plain, " \t-_.()+/\"'");
}

bool says_nothing_of_the_chip(std::string_view word) {
  constexpr std::array<std::string_view, 36> kWords = {
      "amd",         "instinct", "radeon",     "graphics", "tm",          "oam",     "vf",   "w/",
      "accelerator", "nvidia",   "geforce",    "tesla",    "jetson",      "dgx",     "hgx",  "gpu",
      "laptop",      "mobile",   "generation", "server",   "workstation", "edition", "maxq", "with",
      "design",      "pcie",     "pci",        "sff",      "oem",         "tensor",  "core", "mig",
      "developer",   "kit",      "superchip",  "dgxs"};
  if (has(kWords, word)) return true;
  if (word.starts_with("sxm") || word.starts_with("hbm") || word.starts_with("nvl")) return true;
  // Memory sizes and MIG slices: "80gb", "1g".
  return (strip_suffix(word, "gb") || strip_suffix(word, "g")) && parse_number(word);
}

// What follows a model, and leaves its chip as it is.
bool is_variant(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"shared", "vws",    "mega",       "mxgpu",       "hf",         "dc",       "bse",
       "ac",     "pc",     "ls",         "n",           "3e",         "v2",       "lhr",
       "lite",   "hash",   "rate",       "refresh",     "vgpu",       "cnx",      "fhhl",
       "lp",     "dual",   "slot",       "active",      "embedded",   "notebook", "maxp",
       "mac",    "series", "blackwell",  "lovelace",    "collectors", "50th",     "anniversary",
       "2048sp", "nvgpu",  "industrial", "engineering", "reference",  "apu",      "processor"});
  return has(kWords, word) || word.starts_with("gddr");
}

// The "24q" of A10-24Q: gigabytes, then the vGPU series.
bool is_profile(std::string_view word) {
  const std::size_t digits = word.find_first_not_of("0123456789");
  constexpr auto kSeries = std::to_array<std::string_view>({"a", "b", "b4", "c", "cme", "q"});
  return digits > 0 && digits <= 3 && has(kSeries, word.substr(digits));
}

// The "pg509" of A100-PG509-200.
bool is_board_number(std::string_view word) {
  return strip_prefix(word, "pg") && parse_number(word);
}

std::vector<std::string> readings(const std::string& key, bool vgpu) {
  std::vector<std::string> keys = {key};
  // vGPU names mark the board with letters of their own: V100DX, H100XM, RTX6000P.
  for (const char* letters : {"dx", "xm", "c", "d", "l", "p", "x"}) {
    if (std::string_view rest = key; vgpu && strip_suffix(rest, letters)) keys.emplace_back(rest);
  }
  for (std::size_t index = 0, count = keys.size(); index < count; ++index) {
    if (keys[index].starts_with("grid")) keys.push_back(keys[index].substr(4));
  }
  return keys;
}

std::vector<std::string> keys_of(Words words) {
  std::string key;
  bool vgpu = false;
  for (std::size_t index = 0; index < words.size() && !vgpu; ++index) {
    const std::string_view word = words[index];
    const std::string_view next = index + 1 < words.size() ? words[index + 1] : "";
    if (std::ranges::any_of(key, is_digit)) {
      if (word == "mig" || word == "rev" || is_board_number(word)) break;
      // A vGPU on a MIG slice has the slice first: A100-3-20C.
      vgpu = is_profile(word) || (word.size() == 1 && is_digit(word[0]) && is_profile(next));
      if (vgpu) continue;
      if (parse_number(word) && next == "gb") {
        ++index;
        continue;
      }
    }
    if (says_nothing_of_the_chip(word) || (!key.empty() && is_variant(word))) continue;
    if (word != "pro" || !key.starts_with("ryzen")) key += word;
  }
  return readings(key, vgpu);
}

}  // namespace

std::string product_key(std::string_view text) {
  const std::string plain = plain_text(text);
  std::string key;
  for (const std::string_view word : split(plain, " \t-_.()")) {
    if (!says_nothing_of_the_chip(word)) key += word;
  }
  return key;
}

std::vector<std::string> looser_keys(std::string_view text) {
  const std::string plain = plain_text(text);
  std::vector<std::string_view> words = words_of(plain);
  if (!has(words, "ryzen")) return keys_of(words);
  // "Ryzen AI 9 HX 370 w/ Radeon 890M": either half will do.
  std::erase(words, "w");
  const auto graphics = std::ranges::find(words, "radeon");
  return {keys_of({words.begin(), graphics}).front(), keys_of({graphics, words.end()}).front()};
}

std::optional<Vendor> vendor_named(std::string_view text) {
  const std::string plain = plain_text(text);
  for (const std::string_view word : words_of(plain)) {
    if (word == "nvidia" || word == "geforce" || word == "tesla") return Vendor::nvidia;
    if (word == "amd" || word == "radeon" || word == "instinct") return Vendor::amd;
  }
  return std::nullopt;
}

}  // namespace gpuship::catalog
