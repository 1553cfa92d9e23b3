#include "base/files.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/new_file.h"
#include "base/text.h"
#include "base/tree.h"

namespace gpuship {
namespace {

using file_system::Folder;

struct Child {
  FolderEntry entry;
  std::optional<FileKind> kind;  // nothing if it has an error
  std::optional<FileIdentity> identity;
};

// Straight after the call that gave `status`.
Child child_with(const std::optional<FileStatus>& status, const std::string& path) {
  if (status) return {{.path = path, .bytes = status->bytes}, status->kind, status->identity};
  const bool dangling = file_system::found_nothing();
  const std::string cause = last_system_error();
  return {{path, cause, dangling}};
}

bool is_of_kind(const std::optional<FileStatus>& status, FileKind kind) {
  return status && status->kind == kind;
}

// Links are not followed yet.
std::vector<Child> children_of(const std::string& path, InterestIn interest) {
  Folder folder(path);
  std::vector<Child> children;
  if (!folder.error().empty()) children.push_back({{path, folder.error()}});
  std::ranges::sort(folder.names(), {}, &Folder::Name::text);
  for (const auto& [name, kind] : folder.names()) {
    const Interest wanted = interest == nullptr ? Interest::once : interest(name);
    if (wanted == Interest::none) continue;
    std::string place = path_in(path, name);
    if (kind == FileKind::link || (!kind && is_link(place))) {
      children.push_back({{std::move(place)}, FileKind::link});
    } else if (kind == FileKind::file && wanted == Interest::under_each_name) {
      children.push_back({{std::move(place)}, FileKind::file});
    } else {
      children.push_back(child_with(folder.status_of(name), place));
    }
  }
  return children;
}

class FolderWalk {
 public:
  std::vector<FolderEntry> run(const std::string& root, InterestIn interest, ThreadPool& pool) {
    root_ = real_path(root);
    add(child_with(status_of(root), root));
    while (!folders_.empty() || !links_.empty()) {
      // Links wait until every real name has been seen.
      if (folders_.empty()) {
        add(child_with(status_of(links_.front()), links_.front()));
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
    if (child.kind == FileKind::link) {
      if (!leads_above_root(child.entry.path)) links_.push_back(std::move(child.entry.path));
    } else if (!child.identity || seen_.try_emplace(*child.identity, entries_.size()).second) {
      if (child.kind == FileKind::folder) {
        folders_.push_back(std::move(child.entry.path));
      } else if (!child.kind || child.kind == FileKind::file) {
        entries_.push_back(std::move(child.entry));
      }
    } else if (child.kind == FileKind::file) {
      entries_[seen_[*child.identity]].other_names.push_back(std::move(child.entry.path));
    }
  }

  // A link to "/" or ".." would pull in everything around the folder that was asked for.
  bool leads_above_root(const std::string& link) const { return is_within(root_, real_path(link)); }

  std::string root_;
  std::vector<std::string> folders_;
  std::deque<std::string> links_;
  std::map<FileIdentity, std::size_t> seen_;  // a file's place among the entries
  std::vector<FolderEntry> entries_;
};

}  // namespace

bool is_folder(const std::string& path) {
  return is_of_kind(status_of(path), FileKind::folder);
}

bool is_file(const std::string& path) {
  return is_of_kind(status_of(path), FileKind::file);
}

bool exists(const std::string& path) {
  return own_status_of(path).has_value();
}

bool is_link(const std::string& path) {
  return is_of_kind(own_status_of(path), FileKind::link);
}

bool is_pipe(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return path == "-" || is_of_kind(status, FileKind::pipe) || is_of_kind(status, FileKind::socket);
}

std::optional<std::string> read_system_file(const std::string& path) {
  const Descriptor file(path, Descriptor::Mode::read);
  std::vector<std::uint8_t> room(64 * kKiB);
  const bool is_regular = file.valid() && is_of_kind(file.status(), FileKind::file);
  const std::optional<std::size_t> count = is_regular ? file.read(room) : std::nullopt;
  if (!count) return std::nullopt;
  return std::string(Bytes(room.data(), *count).text());
}

std::vector<std::string> list_names(const std::string& folder, bool deep) {
  std::vector<std::string> paths;
  for (std::vector<std::string> waiting = {folder}; !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    Folder listing(path);
    for (const auto& [name, kind] : listing.names()) {
      paths.push_back(path_in(path, name));
      if (deep && (kind ? kind == FileKind::folder
                        : is_of_kind(own_status_of(paths.back()), FileKind::folder)))
        waiting.push_back(paths.back());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> expand_wildcards(const std::string& pattern) {
  const std::string_view root = root_of(pattern);
  std::vector<std::string> found = {std::string(root)};
  for (const std::string_view step : split(std::string_view(pattern).substr(root.size()), "/")) {
    for (const std::string& folder : std::exchange(found, {})) {
      if (step.find_first_of("*?") == std::string_view::npos) {
        if (exists(path_in(folder, step))) found.push_back(path_in(folder, step));
        continue;
      }
      Folder listing(folder.empty() ? "." : folder);
      for (const Folder::Name& name : listing.names()) {
        if (matches_glob(lower_case(step), lower_case(name.text)) &&
            (step.starts_with('.') || !name.text.starts_with('.')))
          found.push_back(path_in(folder, name.text));
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<FolderEntry> list_folder(const std::string& folder, InterestIn interest,
                                     ThreadPool* pool) {
  ThreadPool alone(1);
  return FolderWalk().run(folder, interest, pool == nullptr ? alone : *pool);
}

void remove_unless_held(const std::string& path) {
  if (const Descriptor claimed(path, Descriptor::Mode::claim); claimed.valid())
    file_system::remove_file(path);
}

void make_private_folder(const std::string& path) {
  try {
    make_parents(path);
  } catch (const CommandError&) {
    return;
  }
  file_system::make_folder(path, true);
}

void write_file(const std::string& path, Bytes content) {
  NewFile file(path, Splice(content));
  if (file.read_back().bytes().text() != content.text())
    throw CommandError("cannot write {}: it reads back changed", path);
  file.take_attributes_of(path);
  file.commit();
}

}  // namespace gpuship
