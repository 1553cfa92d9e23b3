#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/new_file.h"

namespace gpuship {
namespace {

namespace fs = std::filesystem;

struct Child {
  FolderEntry entry;
  mode_t type = 0;  // 0 if it has an error
  std::optional<FileIdentity> identity;
};

Child look_at(int folder, const std::string& name, std::string path) {
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, 0) == 0)
    return {{.path = std::move(path), .bytes = static_cast<std::uint64_t>(status.st_size)},
            status.st_mode & S_IFMT,
            FileIdentity{status.st_dev, status.st_ino}};
  const bool dangling = errno == ENOENT || errno == ELOOP || errno == ENOTDIR;
  return {{std::move(path), last_system_error(), dangling}};
}

// Links are not followed yet. std::filesystem would look each file up from the root again.
std::vector<Child> children_of(const std::string& folder, InterestIn interest) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  std::vector<std::pair<std::string, unsigned char>> names;
  while (stream) {
    errno = 0;
    const dirent* next = readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): its own stream
    if (next == nullptr) break;
    const std::string_view name = next->d_name;
    if (name != "." && name != ".." && (interest == nullptr || interest(name) != Interest::none))
      names.emplace_back(name, next->d_type);
  }
  std::vector<Child> children;
  if (errno != 0) children.push_back({{folder, last_system_error()}});
  std::ranges::sort(names);
  for (const auto& [name, type] : names) {
    std::string path = folder;
    path.append(folder.ends_with('/') ? "" : "/").append(name);
    if (type == DT_LNK || (type == DT_UNKNOWN && is_link(path))) {
      children.push_back({{std::move(path)}, S_IFLNK});
    } else if (type == DT_REG && interest != nullptr &&
               interest(name) == Interest::under_each_name) {
      children.push_back({{std::move(path)}, S_IFREG});
    } else {
      children.push_back(look_at(dirfd(stream.get()), name, std::move(path)));
    }
  }
  return children;
}

class FolderWalk {
 public:
  std::vector<FolderEntry> run(const std::string& root, InterestIn interest, ThreadPool& pool) {
    root_ = fs::canonical(root, ignored_);
    add(look_at(AT_FDCWD, root, root));
    while (!folders_.empty() || !links_.empty()) {
      // Links wait until every real name has been seen.
      if (folders_.empty()) {
        add(look_at(AT_FDCWD, links_.front(), links_.front()));
        links_.pop_front();
      }
      const std::vector<std::string> level = std::exchange(folders_, {});
      std::vector<std::vector<Child>> children(level.size());
      pool.for_each(level.size(), [&](std::size_t index) {
        children[index] = children_of(level[index], interest);
      });
      for (Child& child : children | std::views::join) add(std::move(child));
    }
    std::ranges::sort(entries_, {}, &FolderEntry::path);
    return std::move(entries_);
  }

 private:
  void add(Child child) {
    if (child.type == S_IFLNK) {
      if (!leads_above_root(child.entry.path)) links_.push_back(std::move(child.entry.path));
    } else if (!child.identity || seen_.try_emplace(*child.identity, entries_.size()).second) {
      if (child.type == S_IFDIR) {
        folders_.push_back(std::move(child.entry.path));
      } else if (child.type == 0 || child.type == S_IFREG) {
        entries_.push_back(std::move(child.entry));
      }
    } else if (child.type == S_IFREG) {
      entries_[seen_[*child.identity]].other_names.push_back(std::move(child.entry.path));
    }
  }

  // A link to "/" or ".." would pull in everything around the folder that was asked for.
  bool leads_above_root(const fs::path& link) {
    const fs::path target = fs::canonical(link, ignored_);
    return !target.empty() && std::ranges::mismatch(target, root_).in1 == target.end();
  }

  fs::path root_;
  std::error_code ignored_;
  std::vector<std::string> folders_;
  std::deque<std::string> links_;
  std::map<FileIdentity, std::size_t> seen_;  // a file's place among the entries
  std::vector<FolderEntry> entries_;
};

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_link(const std::string& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

bool is_pipe(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_fifo(path, ignored) || fs::is_socket(path, ignored);
}

std::optional<FileStatus> status_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  constexpr std::int64_t kNanoseconds = 1'000'000'000;
  return FileStatus{
      {status.st_dev, status.st_ino},
      static_cast<std::uint64_t>(status.st_size),
      status.st_nlink,
      static_cast<std::int64_t>((static_cast<std::uint64_t>(status.st_mtim.tv_sec) * kNanoseconds) +
                                status.st_mtim.tv_nsec)};
}

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

std::string normal_path(std::string_view path) {
  std::string normal = fs::path(path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

std::optional<std::string> read_system_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(64 * kKiB, '\0');
  const ssize_t count = file.valid() ? read(file.number(), text.data(), text.size()) : -1;
  if (count < 0) return std::nullopt;
  text.resize(static_cast<std::size_t>(count));
  return text;
}

std::vector<std::string> list_names(const std::string& folder, bool deep) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator next(folder, fs::directory_options::skip_permission_denied,
                                             error);
       !error && next != fs::recursive_directory_iterator(); next.increment(error)) {
    paths.push_back(next->path());
    if (!deep) next.disable_recursion_pending();
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<FolderEntry> list_folder(const std::string& folder, InterestIn interest,
                                     ThreadPool* pool) {
  ThreadPool alone(1);
  return FolderWalk().run(folder, interest, pool == nullptr ? alone : *pool);
}

void touch_file(const std::string& path) {
  utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void remove_unless_held(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (file.valid() && flock(file.number(), LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
}

void make_private_folder(const std::string& path) {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);
}

void write_file(const std::string& path, Bytes content) {
  NewFile file(path, Splice(content));
  if (file.read_back().bytes().text() != content.text())
    throw CommandError("cannot write {}: it reads back changed", path);
  file.take_attributes_of(path);
  file.commit();
}

}  // namespace gpuship
