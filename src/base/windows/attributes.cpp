// A file's attributes here are its list of rights, and marks such as read-only and hidden.
#include "base/attributes.h"

#include <vector>

#include "base/files.h"
#include "base/windows/win32.h"

namespace gpuship {
namespace {

constexpr DWORD kMarks = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM;

DWORD marks_of(const std::string& path) {
  return GetFileAttributesW(win32::long_path(path).c_str()) & kMarks;
}

// Empty on a file system without rights.
std::vector<char> rights_of(const std::string& path) {
  const std::wstring name = win32::long_path(path);
  DWORD size = 0;
  GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> rights(size);
  if (GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size) == 0)
    rights.clear();
  return rights;
}

}  // namespace

std::string pass_on_attributes(const std::string& from, const std::string& to) {
  if (!status_of(from)) return {};
  const std::wstring name = win32::long_path(to);
  if (marks_of(from) != marks_of(to))
    SetFileAttributesW(name.c_str(), (GetFileAttributesW(name.c_str()) & ~kMarks) | marks_of(from));
  std::vector<char> rights = rights_of(from);
  const bool is_kept =
      rights.empty() || rights == rights_of(to) ||
      SetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, rights.data()) != 0;
  return is_kept ? "" : "DACL";
}

bool have_same_attributes(const std::string& one, const std::string& other) {
  const auto first = status_of(one);
  const auto second = status_of(other);
  return first && second && first->identity.first == second->identity.first &&
         marks_of(one) == marks_of(other) && rights_of(one) == rights_of(other);
}

void pass_on_times(const std::string& from, const std::string& to) {
  const Descriptor source = win32::open_existing(from, FILE_READ_ATTRIBUTES);
  const Descriptor target = win32::open_existing(to, FILE_WRITE_ATTRIBUTES);
  FILETIME read{};
  FILETIME written{};
  if (source.valid() && target.valid() &&
      GetFileTime(win32::handle_of(source), nullptr, &read, &written) != 0)
    SetFileTime(win32::handle_of(target), nullptr, &read, &written);
}

}  // namespace gpuship
