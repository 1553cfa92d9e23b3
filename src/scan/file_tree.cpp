#include "scan/file_tree.h"

#include <algorithm>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::scan {

using archive::Member;

std::string rooted(const std::string& name) {
  const std::string normal = normal_path("/" + name);
  return normal.substr(std::min(normal.find_first_not_of('/'), normal.size()));
}

void FileTree::remove_below(const std::string& folder) {
  if (folder.empty()) {
    entries_.clear();
  } else {
    // '0' follows '/'.
    entries_.erase(entries_.lower_bound(folder + "/"), entries_.lower_bound(folder + "0"));
  }
}

// Whiteouts hide only what lower layers hold, wherever they stand in their own.
void FileTree::apply_whiteouts(const std::vector<Member>& members) {
  for (const Member& member : members) {
    const std::string path = rooted(member.name);
    const std::size_t name_start = path.rfind('/') + 1;
    std::string_view name = std::string_view(path).substr(name_start);
    if (name == ".wh..wh..opq") {
      remove_below(rooted(path.substr(0, name_start)));
    } else if (strip_prefix(name, ".wh.") && !name.empty()) {
      const std::string hidden = path.substr(0, name_start) + std::string(name);
      entries_.erase(hidden);
      remove_below(hidden);
    }
  }
}

void FileTree::apply(const std::vector<Member>& members) {
  apply_whiteouts(members);
  for (const Member& member : members) {
    const std::string path = rooted(member.name);
    if (member.type == Member::Type::folder) {
      entries_.erase(path);
    } else if (!path.empty() && !base_name(path).starts_with(".wh.")) {
      remove_below(path);
      const bool hard = member.type == Member::Type::hard_link;
      const auto linked = hard ? entries_.find(rooted(member.link)) : entries_.end();
      entries_[path] = linked != entries_.end()
                           ? linked->second
                           : Entry{member.scanned_as, (hard ? "/" : "") + member.link};
    }
  }
}

std::optional<std::string> FileTree::resolve(const std::string& path) const {
  constexpr unsigned kMostLinks = 40;  // as in Linux
  std::vector<std::string_view> names = split(path, "/");
  std::ranges::reverse(names);
  std::string place;
  for (unsigned links = 0; !names.empty();) {
    const std::string next = rooted(place + "/" + std::string(names.back()));
    names.pop_back();
    const auto entry = entries_.find(next);
    if (entry == entries_.end() || entry->second.link.empty()) {
      place = next;
      continue;
    }
    if (++links > kMostLinks) return std::nullopt;
    if (entry->second.link.starts_with('/')) place.clear();
    const std::vector<std::string_view> target = split(entry->second.link, "/");
    names.insert(names.end(), target.rbegin(), target.rend());
  }
  const auto below = entries_.lower_bound(place + "/");
  const bool there = place.empty() || entries_.contains(place) ||
                     (below != entries_.end() && below->first.starts_with(place + "/"));
  return there ? std::optional(place) : std::nullopt;
}

}  // namespace gpuship::scan
