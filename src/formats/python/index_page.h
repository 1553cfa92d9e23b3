#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A project's page on a package index, after PEPs 503, 592, 658, 691, 700 and 714. A page for
// --find-links has the same links.
namespace gpuship::python {

struct IndexFile {
  std::string name;
  std::string link;    // may be relative
  std::string digest;  // the strongest that is given, as in codec::digest_named
  std::optional<std::uint64_t> bytes;
  std::string requires_python;
  std::optional<std::string> yanked;           // the reason
  std::optional<std::string> metadata_digest;  // if LINK.metadata is there; it may be empty
};

struct IndexPage {
  std::string base;  // of its links, if it names one
  std::vector<IndexFile> files;
};

// With the name and the digest that the link itself has.
IndexFile file_at(std::string_view link);

// Both throw InputError.
IndexPage read_json_page(std::string_view text);
IndexPage read_html_page(std::string_view text);

// What read_json_page reads back.
std::string write_json_page(const std::vector<IndexFile>& files);

}  // namespace gpuship::python
