#include "base/tree.h"

#include <deque>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/files.h"
#include "base/text.h"

namespace gpuship {
namespace {

void require_written(bool done, const std::string& path) {
  if (!done) throw CommandError("cannot write {}: {}", path, last_system_error());
}

void make_room(const std::string& path) {
  make_parents(path);
  const auto there = own_status_of(path);
  if (!there) return;
  require_written(there->kind == FileKind::folder ? file_system::remove_empty_folder(path)
                                                  : file_system::remove_file(path),
                  path);
}

}  // namespace

std::string resolved_path(const std::string& path) {
  constexpr unsigned kMostLinks = 40;  // as in Linux
  // Name by name, since "link/.." is not the folder of the link, and "absent/../link" is one.
  std::deque<std::string> names;
  std::string place;
  const auto go_to = [&](std::string_view target) {
    if (is_absolute(target)) place = root_of(target);
    const std::vector<std::string_view> next = split(target.substr(root_of(target).size()), "/");
    names.insert(names.begin(), next.begin(), next.end());
  };
  go_to(file_system::absolute_path(path));
  require_written(!place.empty(), path);
  for (unsigned links = 0; !names.empty();) {
    const std::string name = std::move(names.front());
    names.pop_front();
    if (name == "..") place = parent_of(place);
    if (name == ".." || name == ".") continue;
    const std::optional<std::string> target = file_system::read_link(path_in(place, name));
    if (!target) {
      place = file_system::as_stored(path_in(place, name));
    } else if (++links > kMostLinks) {
      throw CommandError("cannot write {}: Too many levels of symbolic links", path);
    } else {
      go_to(*target);
    }
  }
  return place;
}

void make_parents(const std::string& path) {
  std::vector<std::string> missing;
  for (std::string folder = parent_of(path); folder != root_of(folder) && !is_folder(folder);
       folder = parent_of(folder))
    missing.push_back(folder);
  for (; !missing.empty(); missing.pop_back()) {
    if (file_system::make_folder(missing.back(), false)) continue;
    const std::string cause = last_system_error();
    // Another thread may have made it.
    if (!is_folder(missing.back()))
      throw CommandError("cannot write {}: {}", path,
                         exists(missing.back()) ? "Not a directory" : cause);
  }
}

void write_stream(const std::string& path, const ByteSource& source, bool executable) {
  make_room(path);
  const Descriptor file(path,
                        executable ? Descriptor::Mode::create_program : Descriptor::Mode::create);
  require_written(file.valid(), path);
  std::vector<std::uint8_t> block(64 * kKiB);
  for (std::size_t count = block.size(); count == block.size();) {
    count = source(block);
    require_written(file.write({block.data(), count}), path);
  }
}

void make_link(const std::string& path, const std::string& target) {
  make_room(path);
  require_written(file_system::make_link(path, target), path);
}

void make_hard_link(const std::string& path, const std::string& target) {
  make_room(path);
  require_written(file_system::make_hard_link(path, target), path);
}

void remove_tree(const std::string& path) {
  require_written(file_system::remove_tree(path), path);
}

void replace_folder(const std::string& folder, const std::string& fresh) {
  if (file_system::rename(fresh, folder)) return;
  if (file_system::exchange(fresh, folder)) {
    remove_tree(fresh);
    return;
  }
  const std::string old = fresh + ".old";
  require_written(file_system::rename(folder, old) && file_system::rename(fresh, folder), folder);
  remove_tree(old);
}

}  // namespace gpuship
