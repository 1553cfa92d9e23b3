#include "formats/codec/digest.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace gpuship::codec {
namespace {

std::string raw_digest(const std::string& algorithm, Bytes data) {
  Hash hash(algorithm);
  hash.add(data);
  return hash.finish();
}

}  // namespace

std::string sha256(Bytes data) {
  return raw_digest("sha256", data);
}

std::string md5(Bytes data) {
  return raw_digest("md5", data);
}

std::string sha256_in_hex(Bytes data) {
  return in_hex(sha256(data));
}

std::string sha512_in_hex(Bytes data) {
  return in_hex(raw_digest("sha512", data));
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
    : algorithm_(like.empty() ? "sha256" : like.substr(0, like.find(':'))), hash_(algorithm_) {}

std::string Hasher::finish() {
  return algorithm_ + ":" + in_hex(hash_.finish());
}

std::string digest_like(std::string_view like, Bytes data) {
  Hasher hasher(like);
  hasher.add(data);
  return hasher.finish();
}

std::string base64_url(std::string_view bytes) {
  std::string text = base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

}  // namespace gpuship::codec
