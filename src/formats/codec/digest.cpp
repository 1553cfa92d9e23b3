#include "formats/codec/digest.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::codec {
namespace {

using Room = std::array<std::uint8_t, EVP_MAX_MD_SIZE>;

[[noreturn]] void refuse_algorithm(std::string_view name) {
  throw CommandError("this system's libcrypto refuses to compute {}", name);
}

std::string raw_digest(const EVP_MD* kind, Bytes data) {
  Room room{};
  unsigned size = 0;
  if (EVP_Digest(data.data(), data.size(), room.data(), &size, kind, nullptr) != 1)
    refuse_algorithm(EVP_MD_name(kind));
  return std::string(Bytes(room.data(), size).text());
}

EVP_MD_CTX* context_in(const std::shared_ptr<void>& state) {
  return static_cast<EVP_MD_CTX*>(state.get());
}

}  // namespace

std::string sha256(Bytes data) {
  return raw_digest(EVP_sha256(), data);
}

std::string md5(Bytes data) {
  return raw_digest(EVP_md5(), data);
}

std::string sha256_in_hex(Bytes data) {
  return in_hex(sha256(data));
}

std::string sha512_in_hex(Bytes data) {
  return in_hex(raw_digest(EVP_sha512(), data));
}

std::string in_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string digest_named(std::string_view algorithm, std::string_view hex) {
  static const std::map<std::string, std::size_t> digits = {
      {"md5", 32}, {"sha1", 40}, {"sha224", 56}, {"sha256", 64}, {"sha384", 96}, {"sha512", 128}};
  const auto known = digits.find(lower_case(algorithm));
  const std::string lower = lower_case(hex);
  const bool is_sound = known != digits.end() && known->second == hex.size() &&
                        lower.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_sound ? known->first + ":" + lower : "";
}

bool is_strong(std::string_view digest) {
  return digest.starts_with("sha") && !digest.starts_with("sha1:");
}

Hasher::Hasher(std::string_view like)
    : algorithm_(like.empty() ? "sha256" : like.substr(0, like.find(':'))),
      state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (EVP_DigestInit_ex(context_in(state_), EVP_get_digestbyname(algorithm_.c_str()), nullptr) != 1)
    refuse_algorithm(algorithm_);
}

void Hasher::add(Bytes data) {
  EVP_DigestUpdate(context_in(state_), data.data(), data.size());
}

std::string Hasher::finish() {
  Room room{};
  unsigned size = 0;
  EVP_DigestFinal_ex(context_in(state_), room.data(), &size);
  return algorithm_ + ":" + in_hex(Bytes(room.data(), size).text());
}

std::string digest_like(std::string_view like, Bytes data) {
  Hasher hasher(like);
  hasher.add(data);
  return hasher.finish();
}

std::string base64(std::string_view bytes) {
  std::vector<std::uint8_t> room((2 * bytes.size()) + 4);
  room.resize(static_cast<std::size_t>(
      EVP_EncodeBlock(room.data(), Bytes(bytes).data(), static_cast<int>(bytes.size()))));
  return {room.begin(), room.end()};
}

std::string base64_url(std::string_view bytes) {
  std::string text = base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::vector<std::uint8_t> room(text.size() + 1);
  int size = EVP_DecodeBlock(room.data(), Bytes(text).data(), static_cast<int>(text.size()));
  // OpenSSL counts the padding.
  while (strip_suffix(text, "=")) --size;
  if (size < 0) return std::nullopt;
  return std::string(room.begin(), room.begin() + size);
}

}  // namespace gpuship::codec
