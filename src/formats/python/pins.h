#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/python/index_page.h"
#include "formats/python/wheel_name.h"

// Files that say which packages make an environment. All of it throws InputError.
namespace gpuship::python {

struct Pin {
  enum class From : std::uint8_t {
    index,
    files,       // that it names itself
    folder,      // a project on this machine, which is built when it is installed
    repository,  // the same, from version control
  };

  Package::Requirement requirement;
  From from = From::index;
  std::vector<IndexFile> files;
  std::vector<std::string> digests;  // of which the file must have one, if there are any
};

// pip's format. Markers are left in the pins.
struct RequirementsFile {
  std::vector<Pin> pins;
  std::vector<std::string> includes;     // -r
  std::vector<std::string> constraints;  // -c
  std::optional<std::string> index_url;
  std::vector<std::string> extra_index_urls;
  std::vector<std::string> find_links;
  std::vector<std::string> trusted_hosts;
  bool no_index = false;
};

RequirementsFile read_requirements_file(std::string_view text);

// A requirement with a name and a specifier that PEP 508 allows; else nothing.
std::optional<Package::Requirement> parse_requirement(std::string_view text);

// pylock.toml (PEP 751) or uv.lock.
bool is_lock_file(std::string_view text);

struct Lock {
  std::string requires_python;
  std::vector<Pin> pins;
};

// What an installer takes from it for the platform, with these extras and the default groups.
Lock read_lock_file(std::string_view text, const Platform& platform,
                    const std::vector<std::string>& extras);

}  // namespace gpuship::python
