#include "commands/abi/labels.h"

#include <algorithm>

#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr std::size_t kMostAtomsInLabel = 12;

char class_of(char c) {
  if (is_digit(c)) return '9';
  if (!is_letter(c)) return '_';
  return c >= 'a' ? 'a' : 'A';
}

bool starts_word(std::string_view name, std::size_t at) {
  if (at == 0 || at >= name.size()) return false;
  const char before = class_of(name[at - 1]);
  const char here = class_of(name[at]);
  return before == '_' || (before == 'a' && here == 'A') || (before != '9' && here == '9');
}

// "Sm" of Sm100a and Sm103a; "CUDNN_STATUS_" of a C enum.
std::size_t shared_prefix(const Enum& type) {
  std::vector<std::string_view> names;
  for (const Enumerator& each : type.enumerators) {
    if (end_mark(each, type) == EndMark::no) names.emplace_back(each.name);
  }
  if (names.size() < 2) return 0;
  std::size_t length = names.front().size();
  const auto ends_prefix = [&](std::string_view name) {
    return starts_word(name, length) && name.starts_with(names.front().substr(0, length));
  };
  while (length > 0 && !std::ranges::all_of(names, ends_prefix)) --length;
  return length;
}

}  // namespace

Atoms atoms_of(std::string_view text) {
  Atoms atoms;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_alphanumeric(text[at])) ++at;
    if (at > start) atoms.push_back(text.substr(start, at - start));
  }
  return atoms;
}

std::string shape_of(std::string_view atom) {
  std::string shape;
  for (const char c : atom) {
    if (!shape.ends_with(class_of(c))) shape += class_of(c);
  }
  return shape;
}

Labels::Labels(const Enum& type) : type_(type) {
  const std::size_t prefix = shared_prefix(type);
  for (const Enumerator& each : type.enumerators) {
    add(each, each.name);
    if (end_mark(each, type) == EndMark::no && each.name.size() > prefix + 1)
      add(each, std::string_view(each.name).substr(prefix));
  }
}

void Labels::add(const Enumerator& enumerator, std::string_view label) {
  std::string key;
  for (const std::string_view atom : atoms_of(label)) key += lower_case(atom);
  if (key.empty()) return;
  std::vector<const Enumerator*>& named = by_label_[key];
  if (std::ranges::count(named, &enumerator) == 0) named.push_back(&enumerator);
}

void Labels::add_from_header(std::int64_t value, std::string_view label) {
  add(*type_.find(value), label);
  from_header_.emplace(value, label);
  for (const std::string_view atom : atoms_of(label)) shapes_.insert(shape_of(atom));
}

std::string Labels::header_label(std::int64_t value) const {
  const auto found = from_header_.find(value);
  return found == from_header_.end() ? "" : found->second;
}

std::vector<Labels::Match> Labels::find_in(const Atoms& atoms) const {
  std::vector<Match> matches;
  for (std::size_t first = 0; first < atoms.size(); ++first) {
    Match best;
    std::string key;
    for (std::size_t count = 1; count <= kMostAtomsInLabel && first + count <= atoms.size();
         ++count) {
      key += lower_case(atoms[first + count - 1]);
      const auto found = by_label_.find(key);
      if (found == by_label_.end()) continue;
      const bool one_value = std::ranges::all_of(found->second, [&](const Enumerator* each) {
        return each->value == found->second.front()->value;
      });
      if (one_value) best = {first, count, key.size(), found->second};
    }
    if (best.count == 0) continue;
    first += best.count - 1;
    matches.push_back(std::move(best));
  }
  return matches;
}

}  // namespace gpuship::abi
