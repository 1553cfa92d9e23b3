#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths as text. They are UTF-8 with "/" between the names on every system, as in "C:/Users/x".
namespace gpuship {

// A path from outside: on Windows, backslashes become slashes.
std::string with_slashes(std::string_view path);
// The reverse, for other programs.
std::string native_path(std::string_view path);
// The folders of a value such as PATH's, and the reverse.
std::vector<std::string> split_paths(std::string_view list);
std::string join_paths(const std::vector<std::string>& paths);

// "/", and on Windows also "C:/" or "//server/share/"; empty for a relative path.
std::string_view root_of(std::string_view path);
inline bool is_absolute(std::string_view path) {
  return !root_of(path).empty();
}
// Windows sends the user's login to any server that a path names, so no input may choose one.
bool is_network_path(std::string_view path);

// Without "." and "..", by the text alone.
std::string normal_path(std::string_view path);
// Without its last name, unless that is the root; empty if it has only one.
std::string parent_of(std::string_view path);
// `name` itself if it is absolute.
std::string path_in(std::string_view folder, std::string_view name);
// Whether `path` is `folder` or lies below it, by the text alone. Nothing lies in "".
bool is_within(std::string_view path, std::string_view folder);
// Of `target` as seen from the folder that has `link`, by the text alone.
std::string relative_target(const std::string& link, const std::string& target);

}  // namespace gpuship
