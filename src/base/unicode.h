#pragma once

#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/bytes.h"

namespace gpuship {

// Text that is safe on a terminal: control characters, direction overrides and bytes that are not
// UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

// Columns on a terminal: two for a wide character, none for a combining one.
std::size_t display_width(std::string_view text);

// A byte that is not UTF-8 becomes U+FFFD.
std::u16string utf8_to_utf16(std::string_view text);

// The byte order mark gives the encoding: UTF-8, UTF-16LE or UTF-16BE. Text without one is UTF-8.
bool has_byte_order_mark(Bytes file);

// UTF-8 without a mark. A lone surrogate becomes U+FFFD, and half a code unit at the end is
// dropped.
ByteSource as_utf8(ByteSource source);

// The same for all of a file that a person saved. Throws InputError if the text has a NUL, or ends
// within a code unit.
std::string decode_saved_text(Bytes file);

inline constexpr std::string_view kNulInText =
    "it has NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8";

}  // namespace gpuship
