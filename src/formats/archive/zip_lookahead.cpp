#include "formats/archive/zip_lookahead.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "formats/archive/zip_records.h"
#include "formats/codec/block.h"
#include "formats/codec/stream.h"

namespace gpuship::archive {
namespace {

constexpr std::uint64_t kSmallestAhead = 8 * kMiB;
constexpr std::ptrdiff_t kMostAtOnce = 3;
constexpr std::uint32_t kLocalSignature = 0x04034B50;

}  // namespace

ZipLookahead::ZipLookahead(const GrowingFile& file, const Limits& limits)
    : file_(file), limits_(limits), walker_(std::async(std::launch::async, [this] { walk(); })) {}

ZipLookahead::~ZipLookahead() {
  {
    const std::scoped_lock lock(mutex_);
    is_given_up_ = true;
  }
  finish();
  members_.clear();
}

void ZipLookahead::on_size(std::uint64_t size) {
  const std::scoped_lock lock(mutex_);
  is_given_up_ = is_given_up_ || size < size_;
  size_ = size;
  grown_.notify_all();
}

void ZipLookahead::finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
  }
  grown_.notify_all();
  walker_.wait();
}

bool ZipLookahead::has_arrived(std::uint64_t end) {
  const std::scoped_lock lock(mutex_);
  return size_ >= end;
}

void ZipLookahead::read(std::uint64_t offset, MutableBytes out) {
  std::unique_lock lock(mutex_);
  grown_.wait(lock, [&] { return size_ >= offset + out.size() || is_finished_ || is_given_up_; });
  const bool goes_on = !is_given_up_;
  lock.unlock();
  if (!goes_on || file_.read(offset, out) != out.size()) throw InputError("the download has ended");
}

// What this throws is of no account: the scan says what is wrong with the file.
void ZipLookahead::walk() {
  for (std::uint64_t offset = 0;;) {
    std::array<std::uint8_t, sizeof(LocalHeader)> room{};
    read(offset, room);
    const auto header = as_bytes(room).read<LocalHeader>(0, "a local header");
    constexpr unsigned kSizesFollow = 8;
    if (header.signature != kLocalSignature || (header.flags & kSizesFollow) != 0 ||
        header.stored_size == kSeeZip64)
      return;
    const std::uint64_t start = offset + sizeof(header) + header.name_length + header.extra_length;
    const std::uint64_t stored = header.stored_size;
    const std::uint64_t size = header.size;
    offset = start + stored;
    if (header.method != 8 || stored < kSmallestAhead || size > limits_.file_bytes ||
        size / stored >= limits_.ratio || has_arrived(offset))
      continue;
    const auto busy = std::ranges::count_if(members_, [](const auto& each) {
      return each.second.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    });
    if (busy < kMostAtOnce)
      members_[start] =
          std::async(std::launch::async, &ZipLookahead::inflate, this, start, stored, size);
  }
}

ZipLookahead::Inflated ZipLookahead::inflate(std::uint64_t start, std::uint64_t stored_bytes,
                                             std::uint64_t size) {
  std::uint64_t done = 0;
  const ByteSource stream = codec::open_stream(codec::StreamFormat::deflate, [&](MutableBytes out) {
    // All at once it inflates a third faster, so it pays to start again from here.
    if (done < stored_bytes / 4 && has_arrived(start + stored_bytes))
      throw InputError("the download is far ahead");
    const MutableBytes room = out.first(std::min<std::uint64_t>(out.size(), stored_bytes - done));
    read(start + done, room);
    done += room.size();
    return room.size();
  });
  Inflated result{.stored_bytes = stored_bytes};
  std::uint64_t made = 0;
  result.content = Workspace::spool([&](MutableBytes out) {
    const std::size_t count = stream(out);
    made += count;
    if (made > size) throw InputError("it is longer than declared");
    result.crc32 = codec::crc32(as_bytes(out.first(count)), result.crc32);
    return count;
  });
  return result;
}

std::optional<Buffer> ZipLookahead::take(const ZipMember& member, const Work& work) {
  const auto found = members_.find(member.stored.origin());
  if (found == members_.end() || !found->second.valid() || member.method != 8 ||
      (member.flags & 1U) != 0)
    return std::nullopt;
  Inflated inflated;
  try {
    inflated = found->second.get();
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (inflated.stored_bytes != member.stored.size() || inflated.crc32 != member.crc32 ||
      inflated.content.bytes().size() != member.size)
    return std::nullopt;
  work.will_decode(member.size);
  return inflated.content;
}

}  // namespace gpuship::archive
