#include "base/system_libraries.h"

#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "base/source_text.h"
#include "base/windows/win32.h"

// These need windows.h before them.
#include <bcrypt.h>
#include <wincrypt.h>

namespace gpuship {
namespace {

// Knuth, Morris and Pratt's.
const char* search_in_linear_time(std::string_view text, std::string_view part) {
  std::vector<std::size_t> borders(part.size());
  const auto extend = [&](std::size_t length, char next) {
    while (length > 0 && part[length] != next) length = borders[length - 1];
    return length + (part[length] == next ? 1 : 0);
  };
  for (std::size_t at = 1; at < part.size(); ++at) borders[at] = extend(borders[at - 1], part[at]);
  std::size_t length = 0;
  for (const char& next : text) {
    length = extend(length, next);
    if (length == part.size()) return &next + 1 - length;
  }
  return nullptr;
}

}  // namespace

// Windows has no memmem. The plain search is faster, and linear too while `part` is short.
const char* search_bytes(std::string_view text, std::string_view part) {
  constexpr std::size_t kShort = 64;
  if (part.size() > kShort) return search_in_linear_time(text, part);
  const std::size_t at = text.find(part);
  return at == std::string_view::npos ? nullptr : &text[at];
}

std::string utf16_to_utf8(std::u16string_view units) {
  return win32::narrow({reinterpret_cast<const wchar_t*>(units.data()), units.size()});
}

Hash::Hash(const std::string& algorithm) {
  BCRYPT_ALG_HANDLE provider = nullptr;
  BCRYPT_HASH_HANDLE hash = nullptr;
  if (BCryptOpenAlgorithmProvider(&provider, win32::wide(macro_name(algorithm)).c_str(), nullptr,
                                  0) != 0 ||
      BCryptCreateHash(provider, &hash, nullptr, 0, nullptr, 0, 0) != 0)
    throw CommandError("Windows cannot compute {}", algorithm);
  state_.reset(hash, [provider](BCRYPT_HASH_HANDLE done) {
    BCryptDestroyHash(done);
    BCryptCloseAlgorithmProvider(provider, 0);
  });
}

void Hash::add(Bytes data) {
  for (std::uint64_t at = 0; at < data.size(); at += kGiB) {
    const Bytes part = data.from(at, "data").first(kGiB);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only reads
    BCryptHashData(state_.get(), const_cast<PUCHAR>(part.data()), part.size(), 0);
  }
}

std::string Hash::finish() {
  DWORD size = 0;
  ULONG written = 0;
  BCryptGetProperty(state_.get(), BCRYPT_HASH_LENGTH, reinterpret_cast<PUCHAR>(&size), sizeof(size),
                    &written, 0);
  std::string digest(size, '\0');
  if (BCryptFinishHash(state_.get(), reinterpret_cast<PUCHAR>(digest.data()), size, 0) != 0)
    throw CommandError("Windows cannot finish a hash");
  return digest;
}

std::string base64(std::string_view bytes) {
  std::string text((2 * bytes.size()) + 4, '\0');
  auto size = static_cast<DWORD>(text.size());
  const bool done =
      CryptBinaryToStringA(Bytes(bytes).data(), bytes.size(),
                           CRYPT_STRING_BASE64 | CRYPT_STRING_NOCRLF, text.data(), &size) != 0;
  text.resize(done ? size : 0);
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  auto size = static_cast<DWORD>(bytes.size());
  if (!text.empty() &&
      CryptStringToBinaryA(text.data(), text.size(), CRYPT_STRING_BASE64,
                           reinterpret_cast<BYTE*>(bytes.data()), &size, nullptr, nullptr) == 0)
    return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace gpuship
