#include "formats/archive/zip_lookahead.h"

#include "base/process.h"
#include "base/text.h"
#include "formats/archive/zip_records.h"

namespace gpuship::archive {
namespace {

constexpr std::uint64_t kSmallestAhead = 2 * kMiB;
// All of them wait in memory or in temporary files.
constexpr std::uint64_t kMostBytesAhead = 4 * kGiB;
constexpr std::size_t kMostMembersAhead = 12;
constexpr unsigned kSizesFollow = 8;

}  // namespace

ZipLookahead::ZipLookahead(const GrowingFile& file, const Limits& limits, ThreadPool& pool,
                           Workspace& workspace)
    : limits_(limits),
      pool_(pool),
      workspace_(workspace),
      file_(file),
      walker_(std::async(std::launch::async, [this] { walk(); })) {}

ZipLookahead::~ZipLookahead() {
  file_.give_up();
  walker_.wait();
}

void ZipLookahead::finish() {
  file_.finish();
  walker_.wait();
}

// What this throws is of no account: the scan says what is wrong with the file.
void ZipLookahead::walk() {
  std::uint64_t ahead = 0;
  for (Bytes rest = file_.bytes();
       rest.starts_with("PK\3\4") && members_.size() < kMostMembersAhead;) {
    const auto header = rest.read<LocalHeader>(0, "a local header");
    if ((header.flags & kSizesFollow) != 0 || header.stored_size == kSeeZip64) return;
    const std::uint64_t start = sizeof(header) + header.name_length + header.extra_length;
    const ZipMember member{rest.slice(sizeof(header), header.name_length, "a name").text(),
                           header.flags,
                           header.method,
                           header.crc32,
                           header.size,
                           rest.slice(start, header.stored_size, "a member")};
    rest = rest.from(start + member.stored.size(), "a local header");
    const bool is_library = contains(member.name, ".so") || member.name.ends_with(".dll") ||
                            member.name.ends_with(".pyd");
    if (!is_library || member.method == 0 || member.stored.size() < kSmallestAhead ||
        ahead + member.size > kMostBytesAhead)
      continue;
    ahead += member.size;
    members_.try_emplace(member.stored.origin(), member,
                         std::async(std::launch::async, &ZipLookahead::unpack, this, member));
  }
}

Buffer ZipLookahead::unpack(const ZipMember& member) {
  // The download, and a member that is most of it, are what all else waits for.
  if (member.stored.size() < expected_ / 2) lower_own_priority();
  Budget budget(limits_, member.stored.size());
  Progress unseen;
  return unpack_zip_member(member, {pool_, workspace_, budget, unseen});
}

std::optional<Buffer> ZipLookahead::take(const ZipMember& member, const Work& work) {
  const auto facts = [](const ZipMember& each) {
    return std::tuple(each.flags, each.method, each.crc32, each.size, each.stored.size());
  };
  const auto found = members_.find(member.stored.origin());
  if (file_.was_given_up() || found == members_.end() ||
      facts(found->second.first) != facts(member))
    return std::nullopt;
  Buffer content;
  try {
    content = found->second.second.get();
  } catch (const std::exception&) {
    return std::nullopt;
  }
  work.will_decode(member.size);
  return content;
}

}  // namespace gpuship::archive
