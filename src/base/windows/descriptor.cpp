#include "base/descriptor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/files.h"
#include "base/limits.h"
#include "base/temporary_name.h"
#include "base/windows/win32.h"

namespace gpuship {
namespace {

using win32::handle_of;
using Mode = Descriptor::Mode;

constexpr std::uint64_t kMostAtOnce = 16 * kMiB;

HANDLE open_as(const std::string& path, Mode mode) {
  const auto with = [](const std::string& name, DWORD access, DWORD disposition, DWORD flags = 0,
                       DWORD sharing = win32::kShareAll) {
    return CreateFileW(win32::long_path(name).c_str(), access, sharing, nullptr, disposition, flags,
                       nullptr);
  };
  constexpr DWORD kBoth = GENERIC_READ | GENERIC_WRITE;
  constexpr DWORD kItself = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
  switch (mode) {
    case Mode::read:
      return with(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    case Mode::write:
      return with(path, GENERIC_WRITE, OPEN_EXISTING);
    case Mode::create:
    case Mode::create_program:
      return with(path, kBoth, CREATE_NEW);
    case Mode::append:
      return with(path, kBoth, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT);
    // A folder takes no lock. So whoever holds something has it open for writing, and a claim
    // opens it on terms that no writer allows.
    case Mode::hold:
      return with(path, FILE_ADD_FILE, OPEN_EXISTING, kItself);
    case Mode::claim:
      return with(path, GENERIC_READ, OPEN_EXISTING, kItself, FILE_SHARE_READ | FILE_SHARE_DELETE);
    case Mode::scratch:
      return with(path_in(path, fmt::format("gpuship-{:x}", random_number())), kBoth, CREATE_NEW,
                  FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, 0);
    case Mode::unnamed:
      break;
  }
  SetLastError(ERROR_NOT_SUPPORTED);
  return INVALID_HANDLE_VALUE;
}

Descriptor copy_of_standard(DWORD stream) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(stream), GetCurrentProcess(), &copy, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  return win32::owning(copy);
}

std::uint64_t joined(DWORD high, DWORD low) {
  return (std::uint64_t{high} << 32U) | low;
}

// ReFS numbers its files with 128 bits, and some network drives give every file the same number.
FileIdentity identity_of(HANDLE file, const BY_HANDLE_FILE_INFORMATION& known) {
  std::array<std::uint64_t, 2> number = {joined(known.nFileIndexHigh, known.nFileIndexLow), 0};
  if (FILE_ID_INFO id{}; GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof(id)) != 0)
    number = std::bit_cast<decltype(number)>(id.FileId);
  if (number[1] == 0 && (number[0] == 0 || number[0] == UINT64_MAX)) {
    number[0] = std::hash<std::wstring>()(win32::filled_by([&](wchar_t* room, DWORD size) {
                                            return GetFinalPathNameByHandleW(file, room, size, 0);
                                          }).value_or(L""));
  }
  return {known.dwVolumeSerialNumber ^ std::rotl(number[1], 32), number[0]};
}

// A console takes UTF-16, whatever its code page is.
bool write_to_console(HANDLE console, std::string_view text) {
  const std::wstring units = win32::wide(text);
  DWORD written = 0;
  for (std::size_t at = 0; at < units.size(); at += written) {
    if (WriteConsoleW(console, &units[at], units.size() - at, &written, nullptr) == 0) return false;
  }
  return true;
}

bool move_pointer(const Descriptor& file, std::uint64_t distance, DWORD from) {
  return SetFilePointerEx(handle_of(file), {.QuadPart = static_cast<LONGLONG>(distance)}, nullptr,
                          from) != 0;
}

}  // namespace

Descriptor::Descriptor(const std::string& path, Mode mode) {
  win32::despite_scanners([&] {
    *this = win32::owning(open_as(path, mode));
    return valid() || mode == Mode::claim;
  });
}

Descriptor::~Descriptor() {
  const DWORD cause = GetLastError();
  if (valid()) CloseHandle(handle_of(*this));
  SetLastError(cause);
}

Descriptor Descriptor::standard_input() {
  return copy_of_standard(STD_INPUT_HANDLE);
}

Descriptor Descriptor::standard_output() {
  return copy_of_standard(STD_OUTPUT_HANDLE);
}

Descriptor Descriptor::standard_error() {
  return copy_of_standard(STD_ERROR_HANDLE);
}

std::optional<FileStatus> Descriptor::status() const {
  if (!valid()) return std::nullopt;
  HANDLE file = handle_of(*this);
  if (const DWORD type = GetFileType(file); type != FILE_TYPE_DISK) {
    // These have no number, so each counts as a file of its own.
    return FileStatus{.identity = {0, random_number()},
                      .kind = type == FILE_TYPE_PIPE ? FileKind::pipe : FileKind::device};
  }
  BY_HANDLE_FILE_INFORMATION known{};
  if (GetFileInformationByHandle(file, &known) == 0) return std::nullopt;
  constexpr std::uint64_t kTicksBefore1970 = 116'444'736'000'000'000;
  const std::uint64_t ticks =
      joined(known.ftLastWriteTime.dwHighDateTime, known.ftLastWriteTime.dwLowDateTime);
  return FileStatus{
      identity_of(file, known), joined(known.nFileSizeHigh, known.nFileSizeLow),
      known.nNumberOfLinks, static_cast<std::int64_t>((ticks - kTicksBefore1970) * 100),
      (known.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::folder : FileKind::file};
}

std::optional<std::size_t> Descriptor::read(MutableBytes room) const {
  std::size_t filled = 0;
  for (DWORD count = 1; filled < room.size() && count > 0; filled += count) {
    if (ReadFile(handle_of(*this), &room[filled], std::min(room.size() - filled, kMostAtOnce),
                 &count, nullptr) == 0)
      return GetLastError() == ERROR_BROKEN_PIPE ? std::optional(filled) : std::nullopt;
  }
  return filled;
}

// A named pipe can be opened only once its server is there.
void Descriptor::await_writer() const {}

bool Descriptor::write(Bytes bytes) const {
  HANDLE file = handle_of(*this);
  if (DWORD mode = 0; GetFileType(file) == FILE_TYPE_CHAR && GetConsoleMode(file, &mode) != 0)
    return write_to_console(file, bytes.text());
  for (DWORD count = 0; !bytes.empty(); bytes = bytes.from(count, "output")) {
    if (WriteFile(file, bytes.data(), std::min(bytes.size(), kMostAtOnce), &count, nullptr) == 0)
      return false;
  }
  return true;
}

bool Descriptor::append(Bytes bytes) const {
  return move_pointer(*this, 0, FILE_END) && write(bytes);
}

bool Descriptor::skip(std::uint64_t length) const {
  return move_pointer(*this, length, FILE_CURRENT);
}

bool Descriptor::resize(std::uint64_t size) const {
  FILE_END_OF_FILE_INFO end{{.QuadPart = static_cast<LONGLONG>(size)}};
  return SetFileInformationByHandle(handle_of(*this), FileEndOfFileInfo, &end, sizeof(end)) != 0;
}

// A file that is not marked as sparse gets its room when it grows.
bool Descriptor::reserve(std::uint64_t size) const {
  return status().value_or(FileStatus()).bytes >= size || resize(size);
}

bool Descriptor::sync() const {
  return FlushFileBuffers(handle_of(*this)) != 0;
}

std::shared_ptr<void> Descriptor::map(std::uint64_t size, bool writable) const {
  const Descriptor section = win32::owning(CreateFileMappingW(
      handle_of(*this), nullptr, writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr));
  if (!section.valid()) return nullptr;
  void* view =
      MapViewOfFile(handle_of(section), writable ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, size);
  return view == nullptr ? nullptr : std::shared_ptr<void>(view, UnmapViewOfFile);
}

bool Descriptor::hold() const {
  if (status().value_or(FileStatus()).kind == FileKind::folder) return true;
  // A lock keeps readers out too, so it is on a byte that no file has.
  OVERLAPPED place{};
  place.OffsetHigh = MAXLONG;
  return LockFileEx(handle_of(*this), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &place) != 0;
}

// Windows has no unnamed files, so neither of these is reached.
std::string Descriptor::stand_in_name() const {
  return {};
}

bool Descriptor::give_name(const std::string& /*path*/) const {
  return false;
}

std::shared_ptr<void> map_memory(std::uint64_t size) {
  void* memory = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (memory == nullptr) return nullptr;
  return {memory, [](void* block) { VirtualFree(block, 0, MEM_RELEASE); }};
}

}  // namespace gpuship
