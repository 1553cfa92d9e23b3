#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

// What Linux takes from glibc, ICU and OpenSSL, and Windows from itself.
namespace gpuship {

// In linear time. Null if it is not there.
const char* search_bytes(std::string_view text, std::string_view part);

// A lone surrogate becomes U+FFFD.
std::string utf16_to_utf8(std::u16string_view units);

class Hash {
 public:
  // As in "sha256". Throws CommandError if the system will not compute it.
  explicit Hash(const std::string& algorithm);

  void add(Bytes data);
  // As raw bytes. Call it once.
  std::string finish();

 private:
  std::shared_ptr<void> state_;
};

std::string base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace gpuship
