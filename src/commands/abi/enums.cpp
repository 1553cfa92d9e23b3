#include "commands/abi/enums.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr std::int64_t kValuesBeyond = 8;

// "kNumChips" and "NUM_CHIPS" both have "num" and "chips".
std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  for (const char c : name) {
    const bool hump = c >= 'A' && c <= 'Z' && !spaced.empty() && spaced.back() >= 'a';
    if (hump) spaced += '_';
    spaced += c;
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, "_")) words.push_back(lower_case(word));
  return words;
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) {
    return std::ranges::count(wanted, word) > 0;
  });
}

// Signed, since the library's type need not have the header's sign.
std::int64_t largest_of(const Enum& type) {
  constexpr unsigned kBits = 8;
  return type.bytes == 0 || type.bytes >= sizeof(std::int64_t)
             ? INT64_MAX
             : (std::int64_t{1} << ((type.bytes * kBits) - 1)) - 1;
}

}  // namespace

Enumerators::Enumerators(std::vector<Enumerator> all) : all_(std::move(all)) {
  for (std::size_t place = 0; place < all_.size(); ++place) {
    by_name_.try_emplace(all_[place].name, place);
    by_value_.try_emplace(all_[place].value, place);
  }
}

const Enumerator* Enumerators::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &all_[found->second];
}

const Enumerator* Enumerators::find(std::int64_t value) const {
  const auto found = by_value_.find(value);
  return found == by_value_.end() ? nullptr : &all_[found->second];
}

std::string Enum::type_in_source() const {
  return "::" + replace_all(name(), "(anonymous namespace)::", "");
}

std::string Enum::in_source(const Enumerator& enumerator) const {
  return replace_all(type_in_source() + "::", std::string(kUnnamed) + "::", "") + enumerator.name;
}

std::string_view last_name(std::string_view qualified) {
  const std::size_t colons = qualified.rfind("::");
  return colons == std::string_view::npos ? qualified : qualified.substr(colons + 2);
}

bool is_called(std::string_view qualified, std::string_view typed) {
  if (strip_prefix(typed, "::")) return qualified == typed;
  return strip_suffix(qualified, typed) && (qualified.empty() || qualified.ends_with("::"));
}

bool is_called(const Enum& type, std::string_view typed) {
  return std::ranges::any_of(type.names,
                             [&](const std::string& name) { return is_called(name, typed); });
}

EndMark end_mark(const Enumerator& enumerator, const Enum& type) {
  const auto is_mark = [](const Enumerator& each) {
    return has_word(each.name, {"count", "last", "num", "number"});
  };
  const auto may_be_mark = [](const Enumerator& each) {
    return has_word(each.name, {"max", "end", "size", "total", "sentinel"});
  };
  if (!is_mark(enumerator) && !may_be_mark(enumerator)) return EndMark::no;
  for (const Enumerator& other : type.enumerators) {
    if (other.value > enumerator.value && !is_mark(other) && !may_be_mark(other))
      return EndMark::no;
    // Sum, Min and Max are operations, and so is a Count among them.
    if (has_word(other.name, {"min", "sum"})) return EndMark::no;
  }
  return is_mark(enumerator) ? EndMark::yes : EndMark::perhaps;
}

std::vector<std::int64_t> values_to_try(const Enum& type) {
  std::set<std::int64_t> values = {0};
  for (const Enumerator& each : type.enumerators) {
    values.insert(each.value);
    for (std::int64_t step = 1; step <= kValuesBeyond; ++step) {
      if (each.value <= largest_of(type) - step) values.insert(each.value + step);
    }
  }
  return {values.begin(), values.end()};
}

std::vector<std::int64_t> far_values(const Enum& type) {
  constexpr std::array<std::int64_t, 8> kCandidates = {29'731, 23'459, 17'209, 119,
                                                       107,    93,     77,     61};
  const std::vector<std::int64_t> near = values_to_try(type);
  std::vector<std::int64_t> far;
  for (const std::int64_t value : kCandidates) {
    if (far.size() < 2 && value <= largest_of(type) && !std::ranges::binary_search(near, value))
      far.push_back(value);
  }
  return far;
}

}  // namespace gpuship::abi
