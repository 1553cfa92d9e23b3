#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/system_libraries.h"

namespace gpuship::codec {

// As raw bytes.
std::string sha256(Bytes data);
std::string md5(Bytes data);
std::string sha256_in_hex(Bytes data);
std::string sha512_in_hex(Bytes data);
std::string in_hex(std::string_view bytes);

// "sha256:" and its hex digits in lower case, as registries write it. Empty if we do not know the
// algorithm, or the digits are not of its length.
std::string digest_named(std::string_view algorithm, std::string_view hex);
// Whether nobody can make two files with that digest.
bool is_strong(std::string_view digest);

// For bytes that come piece by piece.
class Hasher {
 public:
  // With the algorithm of `like`, or SHA-256 if that is empty.
  explicit Hasher(std::string_view like);

  void add(Bytes data) { hash_.add(data); }
  // In the form of digest_named. Call it once.
  std::string finish();

 private:
  std::string algorithm_;
  Hash hash_;
};

std::string digest_like(std::string_view like, Bytes data);
inline bool has_digest(Bytes data, std::string_view digest) {
  return digest_like(digest, data) == digest;
}

// With - and _ and no padding, as a wheel's RECORD has it.
std::string base64_url(std::string_view bytes);

}  // namespace gpuship::codec
