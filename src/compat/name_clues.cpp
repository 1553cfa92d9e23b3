#include "compat/name_clues.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace gpuship::compat {
namespace {

struct Mention {
  unsigned sm = 0;
  std::size_t length = 0;
};

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
char lowered(char c) {
  return is_letter(c) ? static_cast<char>(c | 0x20) : c;
}

bool strip_word(std::string_view& text, std::string_view word) {
  if (!std::ranges::equal(text.substr(0, word.size()), word, {}, lowered, lowered)) return false;
  text.remove_prefix(word.size());
  return true;
}

// In a mangled name, "Sm90" can run straight into the length of the next name. After "sm_" a
// further digit rules it out: CUB and Thrust put the whole arch list in a namespace, as SM_800_900.
std::optional<Mention> numbered_mention(std::string_view text, const catalog::Catalog& catalog) {
  std::string_view rest = text;
  if (!strip_word(rest, "sm") && !strip_word(rest, "compute")) return std::nullopt;
  const bool separated = strip_prefix(rest, "_");
  for (const std::size_t digits : {3U, 2U}) {
    const auto number = static_cast<unsigned>(parse_number(rest.substr(0, digits)).value_or(0));
    if (rest.size() < digits || catalog.capability(number) == nullptr) continue;
    rest.remove_prefix(digits);
    if (separated && !rest.empty() && is_digit(rest.front())) return std::nullopt;
    if (!strip_prefix(rest, "a")) strip_prefix(rest, "f");
    return Mention{number, text.size() - rest.size()};
  }
  return std::nullopt;
}

std::optional<Mention> mention_at(std::string_view name, std::size_t at,
                                  const catalog::Catalog& catalog) {
  // Only at the start of a word, or the "sm" of trsm would count.
  const bool starts_word =
      at == 0 || !is_letter(name[at - 1]) || (is_lower(name[at - 1]) && !is_lower(name[at]));
  if (!is_letter(name[at]) || !starts_word) return std::nullopt;
  const std::string_view text = name.substr(at);
  if (const auto mention = numbered_mention(text, catalog)) return mention;
  if (std::string_view rest = text;
      strip_word(rest, "gfx") && !rest.empty() && is_digit(rest.front())) {
    return Mention{0, std::min(text.find_first_not_of("0123456789abcdefx", 3), text.size())};
  }
  for (const catalog::Capability& row : catalog.capabilities) {
    std::string_view rest = text;
    if (lowered(text.front()) == lowered(row.generation.front()) &&
        strip_word(rest, row.generation) && (rest.empty() || !is_lower(rest.front()))) {
      return Mention{row.sm, row.generation.size()};
    }
  }
  return std::nullopt;
}

}  // namespace

unsigned named_capability(std::string_view name, const catalog::Catalog& catalog) {
  unsigned newest = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (const auto mention = mention_at(name, at, catalog)) newest = std::max(newest, mention->sm);
  }
  return newest;
}

std::string without_architecture(std::string_view name, const catalog::Catalog& catalog) {
  std::string blanked;
  for (std::size_t at = 0; at < name.size();) {
    const auto mention = mention_at(name, at, catalog);
    blanked += mention ? '*' : name[at];
    at += mention ? mention->length : 1;
  }
  return blanked;
}

bool names_a_target(std::string_view name, const catalog::Catalog& catalog) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (mention_at(name, at, catalog)) return true;
  }
  return false;
}

bool is_probe_kernel(std::string_view symbol) {
  return contains(symbol, "11EmptyKernel");
}

bool names_matrix_instructions(std::string_view kernel) {
  const std::string name = lower_case(kernel);
  return std::ranges::any_of(std::array{"xdl", "mfma", "wmma", "gfx", "ck_tile"},
                             [&](const char* word) { return contains(name, word); });
}

}  // namespace gpuship::compat
