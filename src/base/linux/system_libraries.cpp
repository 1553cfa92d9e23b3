#include "base/system_libraries.h"

#include <openssl/evp.h>
#include <unicode/ustring.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace gpuship {
namespace {

EVP_MD_CTX* context_in(const std::shared_ptr<void>& state) {
  return static_cast<EVP_MD_CTX*>(state.get());
}

}  // namespace

const char* search_bytes(std::string_view text, std::string_view part) {
  return static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
}

// ICU does this without its data, where iconv needs modules that a static program cannot load.
std::string utf16_to_utf8(std::u16string_view units) {
  constexpr UChar32 kReplacement = 0xFFFD;
  std::string text(3 * units.size(), '\0');
  std::int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8WithSub(text.data(), static_cast<std::int32_t>(text.size()), &length, units.data(),
                     static_cast<std::int32_t>(units.size()), kReplacement, nullptr, &status);
  text.resize(length);
  return text;
}

Hash::Hash(const std::string& algorithm) : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (EVP_DigestInit_ex(context_in(state_), EVP_get_digestbyname(algorithm.c_str()), nullptr) != 1)
    throw CommandError("this system's libcrypto refuses to compute {}", algorithm);
}

void Hash::add(Bytes data) {
  EVP_DigestUpdate(context_in(state_), data.data(), data.size());
}

std::string Hash::finish() {
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> room{};
  unsigned size = 0;
  EVP_DigestFinal_ex(context_in(state_), room.data(), &size);
  return std::string(Bytes(room.data(), size).text());
}

std::string base64(std::string_view bytes) {
  std::vector<std::uint8_t> room((2 * bytes.size()) + 4);
  room.resize(static_cast<std::size_t>(
      EVP_EncodeBlock(room.data(), Bytes(bytes).data(), static_cast<int>(bytes.size()))));
  return {room.begin(), room.end()};
}

std::optional<std::string> from_base64(std::string_view text) {
  std::vector<std::uint8_t> room(text.size() + 1);
  int size = EVP_DecodeBlock(room.data(), Bytes(text).data(), static_cast<int>(text.size()));
  // OpenSSL counts the padding.
  while (strip_suffix(text, "=")) --size;
  if (size < 0) return std::nullopt;
  return std::string(room.begin(), room.begin() + size);
}

}  // namespace gpuship
