#include "compat/loader/search.h"

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::loader {
namespace {

std::string with_token(const std::string& path, const std::string& token, std::string_view value) {
  return replace_all(replace_all(path, "${" + token + "}", value), "$" + token, value);
}

}  // namespace

std::vector<std::string> run_path_of(const Loadable& file, const std::string& origin,
                                     const std::string& root) {
  const std::string cpu = replace_all(file.host, "-", "_");
  std::vector<std::string> folders;
  for (const std::string& written : file.search_paths) {
    // What $LIB stands for depends on how the system's ld.so was built, so each usual value is
    // tried.
    for (const std::string& lib :
         {"lib/" + cpu + "-linux-gnu", std::string("lib64"), std::string("lib")}) {
      const std::string path = with_token(with_token(written, "PLATFORM", cpu), "LIB", lib);
      const std::string filled = with_token(path, "ORIGIN", origin);
      if (filled != path && !is_network_path(path)) add_once(folders, normal_path(filled));
      if (path.starts_with('/') && !is_network_path(root + path))
        add_once(folders, normal_path(root + path));
    }
  }
  if (file.windows) folders.push_back(normal_path(origin));
  return folders;
}

std::string archive_root_of(const Loadable& file) {
  const NestedPath path(file.path);
  return is_file(file.path) || is_tried_in_folder(file)
             ? ""
             : path.flattened().substr(0, path.archive().size());
}

bool is_tried_in_folder(const Loadable& file) {
  const std::string archive(NestedPath(file.path).archive());
  return archive != file.path && archive.ends_with("-packages") && is_folder(archive);
}

std::string folder_of(std::string_view path) {
  const std::string place = NestedPath(path).flattened();
  const std::size_t slash = place.rfind('/');
  return slash == std::string::npos ? "." : normal_path(place.substr(0, slash + 1));
}

}  // namespace gpuship::loader
