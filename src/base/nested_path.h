#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuship {

// A view of a path that may lead through archives, as "dist/pkg.whl!pkg/libx.a!x.o" does. A file's
// own name may have a "!" too, so whoever looks for a real file tries each of the levels.
class NestedPath {
 public:
  explicit NestedPath(std::string_view text) : text_(text) {}

  // With an empty name, what the paths of all its members start with.
  static std::string of_member(std::string_view archive, std::string_view name);

  std::string_view name() const;
  // The folder or archive that holds it; all of the path if it names none.
  std::string_view parent() const;
  // The innermost archive that it is in; all of the path if there is none.
  std::string_view archive() const;
  // The outermost one that starts with `root`; empty if it is in none there.
  std::string_view first_archive_below(std::string_view root) const;
  // The path itself, and then each archive around it, from the inside out.
  std::vector<std::string_view> levels() const;
  // The names of its folders, its archives and itself.
  std::vector<std::string_view> components() const;
  // As if every archive were a folder.
  std::string flattened() const;
  // Without the folder or archive `outer` in front; all of the path if it is not inside that.
  std::string_view inside(std::string_view outer) const;

 private:
  std::string_view text_;
};

inline std::string_view base_name(std::string_view path) {
  return NestedPath(path).name();
}

}  // namespace gpuship
