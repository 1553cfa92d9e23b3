#include "base/attributes.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <map>
#include <ranges>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace gpuship {
namespace {

std::map<std::string, std::string> extended_attributes(const std::string& path) {
  std::map<std::string, std::string> attributes;
  if (listxattr(path.c_str(), nullptr, 0) <= 0) return attributes;
  const auto filled = [](const auto& read) {
    std::string text(XATTR_SIZE_MAX, '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(text.data(), text.size()), 0)));
    return text;
  };
  const std::string names =
      filled([&](char* room, std::size_t size) { return listxattr(path.c_str(), room, size); });
  for (const std::string_view listed : split(names, {"\0", 1})) {
    // These two are digests of the old content.
    if (listed == "security.ima" || listed == "security.evm") continue;
    const std::string name(listed);
    attributes[name] = filled([&](char* room, std::size_t size) {
      return getxattr(path.c_str(), name.c_str(), room, size);
    });
  }
  return attributes;
}

std::string pass_on_extended_attributes(const std::string& from, const std::string& to) {
  const auto wanted = extended_attributes(from);
  auto present = extended_attributes(to);
  // A new file inherits the default ACL of its folder, which may grant more.
  for (const char* acl : {"system.posix_acl_access", "system.posix_acl_default"}) {
    if (present.contains(acl) && !wanted.contains(acl)) removexattr(to.c_str(), acl);
  }
  std::string lost;
  // user.* first, since an ACL can take away the right to write them.
  for (const auto& [name, value] : std::views::reverse(wanted)) {
    if (present.contains(name) && present[name] == value) continue;
    if (setxattr(to.c_str(), name.c_str(), value.data(), value.size(), 0) != 0) lost = name;
  }
  return lost;
}

}  // namespace

std::string pass_on_attributes(const std::string& from, const std::string& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return {};
  // The owner comes first, since changing it clears set-user-id and capabilities.
  constexpr auto kAsItIs = static_cast<uid_t>(-1);
  mode_t mode = status.st_mode & ALLPERMS;
  if (chown(to.c_str(), status.st_uid, kAsItIs) != 0) mode &= ~mode_t{S_ISUID};
  if (chown(to.c_str(), kAsItIs, status.st_gid) != 0) mode &= ~mode_t{S_ISGID};
  std::string lost = pass_on_extended_attributes(from, to);
  if (chmod(to.c_str(), mode) != 0)
    throw CommandError("cannot keep the mode of {}: {}", from, last_system_error());
  return lost;
}

bool have_same_attributes(const std::string& one, const std::string& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_mode == second.st_mode &&
         first.st_uid == second.st_uid && first.st_gid == second.st_gid &&
         extended_attributes(one) == extended_attributes(other);
}

void pass_on_times(const std::string& from, const std::string& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  const std::array times = {status.st_atim, status.st_mtim};
  utimensat(AT_FDCWD, to.c_str(), times.data(), 0);
}

}  // namespace gpuship
