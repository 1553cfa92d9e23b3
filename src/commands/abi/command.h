#pragma once

#include "commands/command.h"

namespace gpuship::abi {

inline constexpr std::string_view kQuestion = "Does this header agree with this prebuilt library?";

#ifdef _WIN32
inline Command command() {
  return {"abi", kQuestion, "abi runs only on Linux, since it links and calls the library"};
}
#else
Command command();
#endif

}  // namespace gpuship::abi
