#pragma once

#include <windows.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

// What the files of this folder share.
namespace gpuship::win32 {

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);

// Absolute, and in the form that has no limit of 260 characters.
std::wstring long_path(const std::string& path);

// Others may go on reading, writing, renaming and deleting it, as on Linux.
inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// A file or a folder that is there.
Descriptor open_existing(const std::string& path, DWORD access, DWORD flags = 0);

inline Descriptor owning(HANDLE handle) {
  return handle == nullptr ? Descriptor() : Descriptor(reinterpret_cast<std::intptr_t>(handle));
}
inline HANDLE handle_of(const Descriptor& file) {
  return reinterpret_cast<HANDLE>(file.number());  // NOLINT(performance-no-int-to-ptr)
}

// For the many functions that fill a buffer, or say how large it must be. Nothing on failure.
std::optional<std::wstring> filled_by(const auto& fill) {
  for (std::wstring text(MAX_PATH, L'\0');;) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length == 0) return std::nullopt;
    const bool fits = length < text.size();
    text.resize(fits ? length : length + 1);
    if (fits) return text;
  }
}

// A virus scanner or an indexer holds each new file for a moment.
bool despite_scanners(const auto& attempt) {
  constexpr DWORD kLongestWait = 512;
  for (DWORD milliseconds = 1; !attempt(); milliseconds *= 2) {
    if (GetLastError() != ERROR_SHARING_VIOLATION || milliseconds > kLongestWait) return false;
    Sleep(milliseconds);
  }
  return true;
}

}  // namespace gpuship::win32
