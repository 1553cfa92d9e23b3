#pragma once

#include <cstdint>

namespace gpuship::archive {

inline constexpr std::uint16_t kZip64Tag = 1;
inline constexpr std::uint32_t kSeeZip64 = 0xFFFFFFFF;

struct [[gnu::packed]] EndRecord {
  std::uint32_t signature;
  std::uint16_t disk, directory_disk, entries_on_disk, entries;
  std::uint32_t directory_size, directory_offset;
  std::uint16_t comment_length;
};

struct [[gnu::packed]] EndLocator64 {
  std::uint32_t signature, disk;
  std::uint64_t record_offset;
  std::uint32_t disks;
};

struct [[gnu::packed]] EndRecord64 {
  std::uint32_t signature;
  std::uint64_t record_size;
  std::uint16_t made_by, needed;
  std::uint32_t disk, directory_disk;
  std::uint64_t entries_on_disk, entries, directory_size, directory_offset;
};

struct [[gnu::packed]] CentralHeader {
  std::uint32_t signature;
  std::uint16_t made_by, needed, flags, method, time, date;
  std::uint32_t crc32, stored_size, size;
  std::uint16_t name_length, extra_length, comment_length, disk, internal_attributes;
  std::uint32_t external_attributes, local_offset;
};

struct [[gnu::packed]] LocalHeader {
  std::uint32_t signature;
  std::uint16_t needed, flags, method, time, date;
  std::uint32_t crc32, stored_size, size;
  std::uint16_t name_length, extra_length;
};

}  // namespace gpuship::archive
