#pragma once

#include <optional>
#include <string>

#include "base/splice.h"
#include "base/work.h"

// Gives a wheel another name, version or variant. All of it throws InputError.
namespace gpuship::archive {

struct WheelIdentity {
  std::string name;  // as METADATA spells it
  std::string version;
  std::optional<std::string> variant;  // the text of its variant.json

  // "my_pkg-1.0", with which its file and its own folders start.
  std::string stem() const;
};

WheelIdentity read_wheel_identity(Bytes wheel, const Work& work);

// With its .dist-info and .data folders, METADATA and RECORD to match. It points into `wheel`.
Splice with_identity(Bytes wheel, const WheelIdentity& identity, const Work& work);

}  // namespace gpuship::archive
