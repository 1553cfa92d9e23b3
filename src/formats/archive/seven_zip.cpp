#include "formats/archive/seven_zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <libdeflate.h>

#include "base/error.h"

namespace gpuship::archive {

std::optional<Bytes> find_seven_zip(Bytes file) {
  constexpr std::string_view kMagic = "7z\xBC\xAF\x27\x1C";
  constexpr std::uint64_t kLargestProgram = 32 * kMiB;
  constexpr std::uint64_t kStartHeader = 20;
  const std::string_view start =
      file.first(file.starts_with("MZ") ? kLargestProgram : kMagic.size()).text();
  // The program has the magic too, but not with a header that matches its checksum.
  for (std::size_t at = start.find(kMagic); at != std::string_view::npos;
       at = start.find(kMagic, at + 1)) {
    if (!file.holds(at + 12, kStartHeader)) break;
    const Bytes header = file.slice(at + 12, kStartHeader, "the 7-Zip header");
    if (file.read<std::uint32_t>(at + 8, "a checksum") ==
        libdeflate_crc32(0, header.data(), header.size()))
      return file.from(at, "the 7-Zip archive");
  }
  return std::nullopt;
}

SevenZipReader::SevenZipReader(Bytes archive, Budget& budget)
    : budget_(budget), archive_(archive_read_new(), archive_read_free) {
  archive_read_support_format_7zip(archive_.get());
  if (archive_read_open_memory(archive_.get(), archive.data(), archive.size()) != ARCHIVE_OK)
    fail();
}

std::optional<Member> SevenZipReader::next() {
  using Type = Member::Type;
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status < ARCHIVE_WARN) fail();
  budget_.spend_entries(1);
  const char* name = archive_entry_pathname(entry);
  if (name == nullptr) name = archive_entry_pathname_utf8(entry);
  const auto type = archive_entry_filetype(entry);
  // Installers have no links, and a name that cannot be read is in no component.
  if (name == nullptr || type != AE_IFREG) return Member{.name = ".", .type = Type::folder};
  return Member{.name = name, .size = static_cast<std::uint64_t>(archive_entry_size(entry))};
}

std::size_t SevenZipReader::read(MutableBytes out) {
  std::size_t filled = 0;
  while (filled < out.size()) {
    const la_ssize_t count = archive_read_data(archive_.get(), &out[filled], out.size() - filled);
    if (count < 0) fail();
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  budget_.spend_decoded(filled);
  return filled;
}

void SevenZipReader::fail() const {
  const char* cause = archive_error_string(archive_.get());
  throw InputError("the 7-Zip archive cannot be read: {}",
                   cause != nullptr ? cause : "it is cut short");
}

}  // namespace gpuship::archive
