#include "slim/duplicates.h"

#include <algorithm>

#include "base/text.h"
#include "formats/object/elf.h"
#include "scan/identify.h"

namespace gpuship::slim {
namespace {

// The loader takes two names of one file for one library, and each import wants its own state.
bool is_python_extension(Bytes file) {
  if (scan::identify(file, "") != scan::FileKind::host_elf) return false;
  const object::ElfFile elf(file);
  const object::ElfSection* names = elf.find(".dynstr");
  return names != nullptr && contains(elf.content(*names).text(), "PyInit_");
}

}  // namespace

std::optional<std::size_t> Duplicates::add(std::size_t number, std::uint64_t size, Read read,
                                           const std::function<bool(std::size_t)>& fits) {
  for (auto [earlier, end] = by_size_.equal_range(size); earlier != end; ++earlier) {
    const auto& [other, read_other] = earlier->second;
    if (!fits(other)) continue;
    const Buffer content = read();
    if (content.bytes().text() == read_other().bytes().text() &&
        !is_python_extension(content.bytes()))
      return other;
  }
  by_size_.emplace(size, std::pair(number, std::move(read)));
  return std::nullopt;
}

void note_link(const std::string& path, std::uint64_t bytes, const std::string& first,
               std::vector<FileChange>& changes) {
  if (std::ranges::count(changes, path, &FileChange::path) == 0) changes.push_back({path, bytes});
  FileChange& change = *std::ranges::find(changes, path, &FileChange::path);
  change.after = 0;
  change.linked_to = first;
}

}  // namespace gpuship::slim
