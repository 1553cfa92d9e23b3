#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/system_libraries.h"
#include "base/text.h"

namespace gpuship {
namespace {

constexpr std::size_t kBlock = 256 * kKiB;
constexpr std::int32_t kReplacementCharacter = 0xFFFD;

struct Character {
  std::string_view bytes;
  std::optional<std::int32_t> code;  // nothing for a byte that is not UTF-8
};

Character take_character(std::string_view& text) {
  std::int32_t code = 0;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
  const Character next =
      length > 0 ? Character{text.substr(0, length), code} : Character{text.substr(0, 1)};
  text.remove_prefix(next.bytes.size());
  return next;
}

bool steers_terminal(std::int32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

struct Encoding {
  std::string_view mark;
  std::optional<std::endian> utf16;
};

Encoding encoding_of(Bytes start) {
  constexpr std::array<Encoding, 3> kMarked = {
      {{"\xEF\xBB\xBF"}, {"\xFF\xFE", std::endian::little}, {"\xFE\xFF", std::endian::big}}};
  for (const Encoding& encoding : kMarked) {
    if (start.starts_with(encoding.mark)) return encoding;
  }
  return {};
}

class Decoder {
 public:
  // Each block but the last has an even size.
  std::string decode(Bytes block, bool last) {
    if (!encoding_) {
      encoding_ = encoding_of(block);
      block = block.from(encoding_->mark.size(), "text");
    }
    if (!encoding_->utf16) return std::string(block.text());

    std::u16string units(block.size() / 2, u'\0');
    block.text().copy(reinterpret_cast<char*>(units.data()), 2 * units.size());
    if (encoding_->utf16 != std::endian::native) {
      for (char16_t& unit : units) unit = __builtin_bswap16(unit);
    }
    units.insert(0, std::exchange(lead_surrogate_, {}));
    if (!last && !units.empty() && (units.back() & 0xFC00U) == 0xD800U) {
      lead_surrogate_ = units.back();
      units.pop_back();
    }

    return utf16_to_utf8(units);
  }

  bool is_utf8() const { return encoding_ && !encoding_->utf16; }

 private:
  std::optional<Encoding> encoding_;
  std::u16string lead_surrogate_;  // whose trail is in the next block
};

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  std::string safe;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code && !steers_terminal(*code)) {
      safe += bytes;
    } else {
      for (const char c : bytes) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  if (bits < 0x80) return text.size();
  std::size_t width = 0;
  while (!text.empty())
    width += utf8proc_charwidth(take_character(text).code.value_or(kReplacementCharacter));
  return width;
}

std::u16string utf8_to_utf16(std::string_view text) {
  constexpr std::int32_t kFirstPair = 0x10000;
  std::u16string units;
  while (!text.empty()) {
    const std::int32_t code = take_character(text).code.value_or(kReplacementCharacter);
    if (code >= kFirstPair) units += static_cast<char16_t>(0xD800 + ((code - kFirstPair) / 0x400));
    units += static_cast<char16_t>(code < kFirstPair ? code : 0xDC00 + (code % 0x400));
  }
  return units;
}

bool has_byte_order_mark(Bytes file) {
  return !encoding_of(file).mark.empty();
}

ByteSource as_utf8(ByteSource source) {
  return [source = std::move(source), decoder = Decoder(), ready = std::string(),
          at = std::size_t{0}, ended = false](MutableBytes out) mutable {
    std::size_t filled = 0;
    while (filled < out.size() && (at < ready.size() || !ended)) {
      if (at == ready.size()) {
        if (decoder.is_utf8()) return filled + source(out.subspan(filled));
        std::vector<std::uint8_t> block(kBlock);
        const std::size_t count = source(block);
        ended = count < kBlock;
        ready = decoder.decode(Bytes(block.data(), count), ended);
        at = 0;
      }
      const std::size_t count = ready.copy(as_chars(out.subspan(filled)), out.size() - filled, at);
      at += count;
      filled += count;
    }
    return filled;
  };
}

std::string decode_saved_text(Bytes file) {
  if (encoding_of(file).utf16 && file.size() % 2 != 0)
    throw InputError("it starts as UTF-16, but has an odd number of bytes; save it as UTF-8");
  Decoder decoder;
  std::string text;
  for (std::uint64_t at = 0; at < file.size(); at += kBlock)
    text += decoder.decode(file.from(at, "text").first(kBlock), file.size() - at <= kBlock);
  if (contains(text, {"\0", 1})) throw InputError("{}", kNulInText);
  return text;
}

}  // namespace gpuship
