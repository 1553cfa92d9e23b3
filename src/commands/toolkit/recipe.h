#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuship::toolkit {

// Raise it whenever the same archives would give another folder.
inline constexpr unsigned kLayoutVersion = 2;
inline constexpr std::string_view kOwnFile = "file";

struct Archive {
  std::string product;  // "cuda", "cutensor", or kOwnFile for one from --from
  std::string component;
  std::string version;
  std::string path;  // below the product's folder of the mirror
  std::string sha256;
  std::uint64_t bytes = 0;
};

// What the user asked for, in a form that can be compared.
struct Request {
  std::string cuda;
  std::string platform;
  std::vector<std::string> components;
  std::vector<std::string> libraries;

  bool operator==(const Request&) const = default;
};

// All that it takes to make the same folder again. A lock file holds one.
struct Recipe {
  Request request;
  std::string cuda;  // the release that the request came to
  std::vector<Archive> archives;
  std::vector<std::string> left_out;  // a sentence for each component

  std::string key() const;
  std::uint64_t bytes() const;
};

// Throws InputError unless it is safe to fetch and to name a file after.
void validate(Archive& archive);

std::string lock_text(const Recipe& recipe);
// Throws CommandError.
Recipe read_lock(const std::string& path);

}  // namespace gpuship::toolkit
