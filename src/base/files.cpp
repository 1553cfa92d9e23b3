#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <set>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/new_file.h"

namespace gpuship {
namespace {

namespace fs = std::filesystem;

class FolderWalk {
 public:
  std::vector<FolderEntry> run(const std::string& root) {
    root_ = fs::canonical(root, ignored_);
    pending_.push_back(root);
    while (!pending_.empty() || !links_.empty()) {
      // Links wait until every real name has been seen.
      std::deque<std::string>& queue = pending_.empty() ? links_ : pending_;
      const std::string path = std::move(queue.front());
      queue.pop_front();
      visit(path);
    }
    std::ranges::sort(entries_, {}, &FolderEntry::path);
    return std::move(entries_);
  }

 private:
  void visit(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      const bool dangling = errno == ENOENT || errno == ELOOP || errno == ENOTDIR;
      entries_.push_back({path, last_system_error(), dangling});
    } else if (seen_.emplace(status.st_dev, status.st_ino).second) {
      if (S_ISREG(status.st_mode)) entries_.push_back({.path = path});
      if (S_ISDIR(status.st_mode)) enter(path);
    }
  }

  void enter(const std::string& folder) {
    std::error_code error;
    std::vector<fs::directory_entry> children;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
      children.push_back(*next);
    }
    if (error) entries_.push_back({.path = folder, .error = error.message()});
    std::ranges::sort(children);
    for (const fs::directory_entry& child : children) {
      if (!child.is_symlink(ignored_)) {
        pending_.push_back(child.path());
      } else if (!leads_above_root(child.path())) {
        links_.push_back(child.path());
      }
    }
  }

  // A link to "/" or ".." would pull in everything around the folder that was asked for.
  bool leads_above_root(const fs::path& link) {
    const fs::path target = fs::canonical(link, ignored_);
    return !target.empty() && std::ranges::mismatch(target, root_).in1 == target.end();
  }

  fs::path root_;
  std::error_code ignored_;
  std::deque<std::string> pending_;
  std::deque<std::string> links_;
  std::set<std::pair<dev_t, ino_t>> seen_;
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
  return FileStatus{
      {status.st_dev, status.st_ino}, static_cast<std::uint64_t>(status.st_size), status.st_nlink};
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

std::vector<FolderEntry> list_folder(const std::string& folder) {
  return FolderWalk().run(folder);
}

void write_file(const std::string& path, Bytes content) {
  NewFile file(path, Splice(content));
  if (file.read_back().bytes().text() != content.text())
    throw CommandError("cannot write {}: it reads back changed", path);
  file.take_attributes_of(path);
  file.commit();
}

}  // namespace gpuship
