#include "base/windows/win32.h"

#include <fmt/format.h>

#include <system_error>

#include "base/text.h"

namespace gpuship {
namespace win32 {

std::wstring wide(std::string_view text) {
  std::wstring units(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has the size
  units.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, units.data(), size));
  return units;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                   bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::wstring long_path(const std::string& path) {
  const std::wstring given = wide(path);
  std::wstring whole = filled_by([&](wchar_t* room, DWORD size) {
                         return GetFullPathNameW(given.c_str(), size, room, nullptr);
                       }).value_or(L"");
  if (whole.empty() || whole.starts_with(LR"(\\.\)") || whole.starts_with(LR"(\\?\)")) return whole;
  return whole.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
}

Descriptor open_existing(const std::string& path, DWORD access, DWORD flags) {
  return owning(CreateFileW(long_path(path).c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                            flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

}  // namespace win32

// The common causes have Linux's words, so that a report is the same on both.
std::string last_system_error() {
  const DWORD code = GetLastError();
  const auto like = [](std::errc cause) { return std::make_error_code(cause).message(); };
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
      return like(std::errc::no_such_file_or_directory);
    case ERROR_ACCESS_DENIED:
      return like(std::errc::permission_denied);
    case ERROR_DISK_FULL:
      return like(std::errc::no_space_on_device);
    default:
      break;
  }
  const std::optional<std::wstring> text = win32::filled_by([&](wchar_t* room, DWORD size) {
    return FormatMessageW(
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
        nullptr, code, 0, room, size, nullptr);
  });
  if (!text) return fmt::format("error {} of Windows", code);
  std::string cause(trim(win32::narrow(*text)));
  if (cause.ends_with('.')) cause.pop_back();
  return cause;
}

}  // namespace gpuship
