#include "formats/archive/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <new>

#include "base/error.h"

namespace gpuship::archive {

TarReader::TarReader(ByteSource source, Budget& budget, bool checked_source)
    : source_(std::move(source)),
      budget_(budget),
      checked_source_(checked_source),
      block_(256 * kKiB),
      archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  archive_read_support_format_tar(archive_.get());
  const auto read_block = [](::archive* /*archive*/, void* self, const void** block) -> la_ssize_t {
    return static_cast<TarReader*>(self)->refill(block);
  };
  if (archive_read_open(archive_.get(), this, nullptr, read_block, nullptr) != ARCHIVE_OK) fail();
}

std::optional<Member> TarReader::next() {
  if (!last_name_.empty() && archive_read_data_skip(archive_.get()) != ARCHIVE_OK) fail();
  members_end_ = position();
  archive_entry* entry = nullptr;
  in_header_ = true;
  const int status = archive_read_next_header(archive_.get(), &entry);
  in_header_ = false;
  if (status == ARCHIVE_EOF) {
    finish();
    return std::nullopt;
  }
  // A name that the C locale cannot hold is only a warning, and its bytes are kept.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  budget_.spend_entries(1);
  const char* name = archive_entry_pathname(entry);
  last_name_ = name != nullptr && *name != '\0' ? name : "(unnamed)";
  Member member{.name = last_name_,
                .size = static_cast<std::uint64_t>(archive_entry_size(entry)),
                .sparse = archive_entry_sparse_count(entry) > 0,
                .executable = (archive_entry_perm(entry) & S_IXUSR) != 0};
  const auto type = archive_entry_filetype(entry);
  const bool another_name = archive_entry_hardlink(entry) != nullptr;
  if (another_name && member.size == 0) {
    member.type = Member::Type::hard_link;
  } else if (type != AE_IFREG && !another_name) {
    member.type = type == AE_IFDIR ? Member::Type::folder : Member::Type::other;
  }
  for (const char* link : {archive_entry_hardlink(entry), archive_entry_symlink(entry)}) {
    if (link != nullptr) member.link = link;
  }
  return member;
}

std::uint64_t TarReader::position() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
}

std::size_t TarReader::read(MutableBytes out) {
  std::size_t filled = 0;
  while (filled < out.size()) {
    const MutableBytes room = out.subspan(filled);
    const la_ssize_t count = archive_read_data(archive_.get(), room.data(), room.size());
    if (count < 0) fail();
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return filled;
}

std::int64_t TarReader::refill(const void** block) noexcept {
  try {
    // libarchive keeps a sparse file's map in memory, however long it is.
    if (in_header_ && delivered_ - members_end_ > 8 * kMiB)
      throw InputError("a tar header is over the limit of 8 MiB");
    *block = block_.data();
    constexpr std::size_t kRecord = 512;
    std::size_t count = source_(block_);
    while (checked_source_ && count % kRecord != 0) block_[count++] = 0;
    delivered_ += count;
    return static_cast<std::int64_t>(count);
  } catch (...) {
    source_error_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void TarReader::finish() {
  if (source_error_) fail();
  // libarchive takes a tar that stops between two members for a whole one.
  if (delivered_ == members_end_ && !checked_source_) {
    throw InputError("the tar stops after {} without an end marker: cut short", last_name_);
  }
  while (source_(block_) == block_.size()) {
  }
}

void TarReader::fail() const {
  std::string place = last_name_.empty() ? "at its start" : "at or after " + last_name_;
  if (source_error_) {
    at_place([&] { return place; }, [&] { std::rethrow_exception(source_error_); });
  }
  const char* cause = archive_error_string(archive_.get());
  throw InputError("the tar is cut short or corrupt {} ({})", place,
                   cause != nullptr ? cause : "no cause given");
}

}  // namespace gpuship::archive
