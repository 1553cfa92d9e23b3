#pragma once

namespace gpuship {

// For conventions, such as where pip keeps its settings. System calls differ in base/linux/ and
// base/windows/ alone.
#ifdef _WIN32
inline constexpr bool kOnWindows = true;
#else
inline constexpr bool kOnWindows = false;
#endif

inline constexpr const char* kLibraryPathVariable = kOnWindows ? "PATH" : "LD_LIBRARY_PATH";

}  // namespace gpuship
