#include "base/file_system.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/attributes.h"
#include "base/files.h"
#include "base/temporary_name.h"
#include "base/windows/win32.h"

namespace gpuship {
namespace {

using win32::handle_of;
using win32::long_path;
using win32::open_existing;

// Files in the cloud and deduplicated ones are reparse points too, and read as usual.
bool is_link_tag(DWORD attributes, DWORD tag) {
  return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         (tag == IO_REPARSE_TAG_SYMLINK || tag == IO_REPARSE_TAG_MOUNT_POINT);
}

std::string path_from(const std::optional<std::wstring>& path) {
  return with_slashes(win32::narrow(path.value_or(L"")));
}

// With the semantics of POSIX, the old file may still be open. Windows has them on NTFS.
bool rename_over_open_file(const std::string& from, const std::wstring& to) {
  constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceAsPosix = 0x3;
  const std::size_t bytes = to.size() * sizeof(wchar_t);
  std::vector<FILE_RENAME_INFO> room((bytes / sizeof(FILE_RENAME_INFO)) + 2);
  std::memcpy(room.data(), &kReplaceAsPosix, sizeof(kReplaceAsPosix));
  room.front().FileNameLength = bytes;
  std::memcpy(reinterpret_cast<char*>(room.data()) + offsetof(FILE_RENAME_INFO, FileName),
              to.data(), bytes);
  const Descriptor file = open_existing(from, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
  return file.valid() && SetFileInformationByHandle(handle_of(file), kFileRenameInfoEx, room.data(),
                                                    room.size() * sizeof(FILE_RENAME_INFO)) != 0;
}

bool move_name(const std::string& from, const std::string& to) {
  return win32::despite_scanners(
      [&] { return MoveFileExW(long_path(from).c_str(), long_path(to).c_str(), 0) != 0; });
}

// A file that is mapped can be renamed, and not deleted. It goes when its last user is done.
bool discard(const std::string& path) {
  const std::string hidden = temporary_beside(path);
  if (!move_name(path, hidden)) return false;
  open_existing(hidden, DELETE, FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_DELETE_ON_CLOSE);
  return true;
}

// Linux asks only for the right to change the folder.
void allow_removal(const std::string& path) {
  const DWORD attributes = GetFileAttributesW(long_path(path).c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_READONLY) != 0)
    SetFileAttributesW(long_path(path).c_str(), attributes & ~FILE_ATTRIBUTE_READONLY);
}

bool replace_file(const std::string& from, const std::string& to) {
  allow_removal(to);
  if (MoveFileExW(long_path(from).c_str(), long_path(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0 ||
      rename_over_open_file(from, long_path(to)))
    return true;
  if (!exists(to)) return move_name(from, to);
  // The old file steps aside, under a name that no later run sweeps away if this one is killed.
  const std::string old = fmt::format("{}.old-{:x}", to, random_number());
  if (!move_name(to, old)) return false;
  const bool is_done = move_name(from, to);
  const DWORD cause = GetLastError();
  if (is_done || (!move_name(old, to) && exists(to))) file_system::remove_file(old);
  SetLastError(cause);
  return is_done;
}

}  // namespace

std::optional<FileStatus> status_of(const std::string& path) {
  // To open a named pipe would use up its server's connection.
  if (path.starts_with("//./pipe/")) return FileStatus{.kind = FileKind::pipe};
  return open_existing(path, 0).status();
}

std::optional<FileStatus> own_status_of(const std::string& path) {
  if (path.starts_with("//./pipe/")) return status_of(path);
  const Descriptor file = open_existing(path, 0, FILE_FLAG_OPEN_REPARSE_POINT);
  std::optional<FileStatus> status = file.status();
  if (FILE_ATTRIBUTE_TAG_INFO tag{};
      status &&
      GetFileInformationByHandleEx(handle_of(file), FileAttributeTagInfo, &tag, sizeof(tag)) != 0 &&
      is_link_tag(tag.FileAttributes, tag.ReparseTag))
    status->kind = FileKind::link;
  return status;
}

std::string real_path(const std::string& path) {
  const Descriptor file = open_existing(path, 0);
  if (!file.valid()) return {};
  const std::string real = path_from(win32::filled_by([&](wchar_t* room, DWORD size) {
    return GetFinalPathNameByHandleW(handle_of(file), room, size, 0);
  }));
  // RAM disks and some shared folders cannot tell.
  return normal_path(real.empty() ? file_system::absolute_path(path) : real);
}

void touch_file(const std::string& path) {
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  const Descriptor file = open_existing(path, FILE_WRITE_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
  if (file.valid()) SetFileTime(handle_of(file), nullptr, &now, &now);
}

namespace file_system {

Folder::Folder(const std::string& path) : path_(path) {
  std::wstring pattern = long_path(path);
  pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
  WIN32_FIND_DATAW next{};
  HANDLE stream = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &next, FindExSearchNameMatch,
                                   nullptr, FIND_FIRST_EX_LARGE_FETCH);
  if (stream == INVALID_HANDLE_VALUE) {
    // The root of an empty drive has not even ".".
    if (GetLastError() != ERROR_FILE_NOT_FOUND) error_ = last_system_error();
    return;
  }
  stream_.reset(stream, FindClose);
  for (bool more = true; more; more = FindNextFileW(stream, &next) != 0) {
    std::string name = win32::narrow(next.cFileName);
    if (name == "." || name == "..") continue;
    const bool is_folder = (next.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    names_.push_back({std::move(name), is_folder ? FileKind::folder : FileKind::file});
    if (is_link_tag(next.dwFileAttributes, next.dwReserved0)) names_.back().kind = FileKind::link;
  }
  if (GetLastError() != ERROR_NO_MORE_FILES) error_ = last_system_error();
}

std::optional<FileStatus> Folder::status_of(const std::string& name) const {
  return gpuship::status_of(path_ + "/" + name);
}

bool found_nothing() {
  const DWORD code = GetLastError();
  return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND ||
         code == ERROR_CANT_RESOLVE_FILENAME || code == ERROR_CANT_ACCESS_FILE;
}

std::string absolute_path(const std::string& path) {
  return path_from(long_path(path));
}

std::string as_stored(const std::string& path) {
  const std::string real = real_path(path);
  return real.empty() ? path : real;
}

std::string temporary_folder() {
  return normal_path(path_from(
      win32::filled_by([](wchar_t* room, DWORD size) { return GetTempPathW(size, room); })));
}

// Where it leads in the end, which serves every caller. Nothing for a link that dangles.
std::optional<std::string> read_link(const std::string& path) {
  const std::string real = is_link(path) ? real_path(path) : "";
  return real.empty() || is_link(real) ? std::nullopt : std::optional(real);
}

// A new folder inherits its rights, and those of TMP and of LOCALAPPDATA are private.
bool make_folder(const std::string& path, bool /*is_private*/) {
  return CreateDirectoryW(long_path(path).c_str(), nullptr) != 0;
}

bool make_link(const std::string& path, const std::string& target) {
  constexpr DWORD kInDeveloperMode = 0x2;
  const std::string place = normal_path(path_in(parent_of(path), target));
  const DWORD kind = is_folder(place) ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0;
  CreateSymbolicLinkW(long_path(path).c_str(), win32::wide(native_path(target)).c_str(),
                      kind | kInDeveloperMode);
  if (exists(path)) return true;
  // Most users may not make symbolic links, so the files get a second name.
  if (kind == 0) return make_hard_link(path, place);
  if (is_within(path, place) || !make_folder(path, false)) return false;
  Folder folder(place);
  return std::ranges::all_of(folder.names(), [&](const Folder::Name& name) {
    return make_link(path + "/" + name.text,
                     relative_target(path + "/" + name.text, place + "/" + name.text));
  });
}

bool make_hard_link(const std::string& path, const std::string& file) {
  return CreateHardLinkW(long_path(path).c_str(), long_path(file).c_str(), nullptr) != 0;
}

bool copy(const std::string& original, const std::string& place) {
  // A link to a folder is a folder to Windows.
  if (is_folder(original))
    return CreateDirectoryExW(long_path(original).c_str(), long_path(place).c_str(), nullptr) != 0;
  if (CopyFileExW(long_path(original).c_str(), long_path(place).c_str(), nullptr, nullptr, nullptr,
                  COPY_FILE_FAIL_IF_EXISTS | COPY_FILE_COPY_SYMLINK) == 0)
    return false;
  if (!is_link(place)) pass_on_attributes(original, place);
  return true;
}

bool rename(const std::string& from, const std::string& to) {
  if (is_folder(from)) return (!exists(to) || remove_empty_folder(to)) && move_name(from, to);
  if (is_folder(to) && !is_link(to)) return move_name(from, to);
  // Another run may put its own file there between any two steps.
  constexpr int kMostRaces = 8;
  for (int race = 0; !replace_file(from, to); ++race) {
    const bool has_lost = GetLastError() == ERROR_ALREADY_EXISTS || found_nothing();
    if (!has_lost || race == kMostRaces) return false;
  }
  return true;
}

bool exchange(const std::string& /*one*/, const std::string& /*other*/) {
  return false;
}

bool remove_file(const std::string& path) {
  if (!exists(path)) return false;
  if (is_folder(path)) return is_link(path) && remove_empty_folder(path);
  allow_removal(path);
  return DeleteFileW(long_path(path).c_str()) != 0 || discard(path);
}

bool remove_empty_folder(const std::string& path) {
  return RemoveDirectoryW(long_path(path).c_str()) != 0;
}

bool remove_tree(const std::string& path) {
  const std::optional<FileStatus> status = own_status_of(path);
  if (!status) return found_nothing();
  if (status->kind != FileKind::folder) return remove_file(path);
  for (const std::string& inner : list_names(path, false)) {
    if (!remove_tree(inner)) return false;
  }
  allow_removal(path);
  return remove_empty_folder(path);
}

}  // namespace file_system
}  // namespace gpuship
