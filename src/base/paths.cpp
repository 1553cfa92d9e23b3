#include "base/paths.h"

#include <algorithm>

#include "base/platform.h"
#include "base/text.h"

namespace gpuship {
namespace {

constexpr std::string_view kBetweenPaths = kOnWindows ? ";" : ":";

std::vector<std::string_view> names_of(std::string_view path) {
  return split(path.substr(root_of(path).size()), "/");
}

}  // namespace

std::string with_slashes(std::string_view path) {
  if (!kOnWindows) return std::string(path);
  std::string plain = replace_all(path, "\\", "/");
  // The prefix that lifts the limit on a path's length is put back at each system call.
  if (plain.starts_with("//?/UNC/")) return plain.erase(2, 6);
  if (plain.starts_with("//?/") && plain.substr(4).find(':') == 1) return plain.erase(0, 4);
  return plain;
}

std::string native_path(std::string_view path) {
  return kOnWindows ? replace_all(path, "/", "\\") : std::string(path);
}

std::vector<std::string> split_paths(std::string_view list) {
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, kBetweenPaths))
    paths.push_back(with_slashes(kOnWindows ? replace_all(path, "\"", "") : std::string(path)));
  return paths;
}

std::string join_paths(const std::vector<std::string>& paths) {
  return native_path(join(paths, kBetweenPaths));
}

std::string_view root_of(std::string_view path) {
  if (kOnWindows && path.size() > 1 && is_letter(path[0]) && path[1] == ':')
    return path.substr(0, path.substr(2).starts_with('/') ? 3 : 2);
  if (is_network_path(path)) {
    const std::size_t share = path.find('/', 2);
    const std::size_t end = share == std::string_view::npos ? share : path.find('/', share + 1);
    return end == std::string_view::npos ? path : path.substr(0, end + 1);
  }
  return path.substr(0, path.starts_with('/') ? 1 : 0);
}

bool is_network_path(std::string_view path) {
  const auto is_slash = [&](std::size_t index) { return contains("/\\", path.substr(index, 1)); };
  return kOnWindows && path.size() > 2 && is_slash(0) && is_slash(1) && !is_slash(2);
}

std::string normal_path(std::string_view path) {
  std::string normal(root_of(path));
  std::vector<std::string_view> kept;
  for (const std::string_view name : names_of(path)) {
    if (name == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (name != "." && (name != ".." || normal.empty())) {
      kept.push_back(name);
    }
  }
  for (const std::string_view& name : kept) normal.append(&name == kept.data() ? "" : "/") += name;
  return normal.empty() && !path.empty() ? "." : normal;
}

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(
      path.substr(0, std::max(root_of(path).size(), slash == std::string_view::npos ? 0 : slash)));
}

std::string path_in(std::string_view folder, std::string_view name) {
  if (folder.empty() || is_absolute(name)) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

bool is_within(std::string_view path, std::string_view folder) {
  return !folder.empty() && path_in(path, "").starts_with(path_in(folder, ""));
}

std::string relative_target(const std::string& link, const std::string& target) {
  const std::string folder = normal_path(parent_of(link));
  std::string place = normal_path(target);
  if (root_of(folder) != root_of(place)) return place;
  const std::vector<std::string_view> from =
      names_of(folder == "." ? "" : std::string_view(folder));
  const std::vector<std::string_view> to = names_of(place);
  const auto [own, other] = std::ranges::mismatch(from, to);
  std::vector<std::string> steps(from.end() - own, "..");
  steps.insert(steps.end(), other, to.end());
  return steps.empty() ? "." : join(steps, "/");
}

}  // namespace gpuship
