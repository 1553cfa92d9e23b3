#include "formats/object/ld_cache.h"

#include "base/error.h"

namespace gpuship::object {

std::multimap<std::string, std::string> read_ld_cache(Bytes file) {
  struct Entry {
    std::uint32_t flags, name, path, unused;
    std::uint64_t capabilities;
  };
  constexpr std::uint64_t kLongestPath = 4096;
  constexpr std::uint64_t kMostEntries = 50'000;
  constexpr std::string_view kWhat = "the header of the loader's cache";
  if (file.starts_with("ld.so-1.7.0")) {
    const std::uint64_t old_entries = file.read<std::uint32_t>(12, kWhat);
    file = file.from(round_up(16 + (12 * old_entries), 8), kWhat);
  }
  if (!file.starts_with("glibc-ld.so.cache1.1")) throw InputError("is no cache of glibc's loader");
  const std::uint64_t count = file.read<std::uint32_t>(20, kWhat);
  if (count > kMostEntries) throw InputError("has over {} entries: corrupt", kMostEntries);
  const Bytes entries = file.table(48, count, sizeof(Entry), "the entries of the loader's cache");
  const auto text_at = [&](std::uint64_t offset) {
    return std::string(file.from(offset, "a name").first(kLongestPath).c_string(0, "a name"));
  };
  std::multimap<std::string, std::string> paths;
  for (std::uint64_t at = 0; at < entries.size(); at += sizeof(Entry)) {
    const auto entry = entries.read<Entry>(at, "an entry");
    // The others are builds of the same library for newer CPUs.
    if (entry.capabilities == 0) paths.emplace(text_at(entry.name), text_at(entry.path));
  }
  return paths;
}

}  // namespace gpuship::object
