#include "formats/archive/cpio.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::archive {
namespace {

constexpr std::uint64_t kMagicBytes = 6;
constexpr std::uint64_t kLongestName = 64 * kKiB;

struct Field {
  std::size_t offset;  // after the magic
  std::size_t digits;
};

// A header is a row of numbers in text. The name follows it, and then the data.
struct Layout {
  std::uint64_t bytes;
  int base;
  std::uint64_t alignment;
  Field mode, links, name_size, size;
};

constexpr Layout kNewAscii{104, 16, 4, {8, 8}, {32, 8}, {88, 8}, {48, 8}};
constexpr Layout kOldAscii{70, 8, 1, {12, 6}, {30, 6}, {53, 6}, {59, 11}};

const Layout& layout_of(std::string_view magic) {
  if (magic == "070701" || magic == "070702") return kNewAscii;
  if (magic == "070707") return kOldAscii;
  if (magic == "07070X") throw InputError("an RPM with a file over 4 GB cannot be read");
  throw InputError("a cpio header has no magic: corrupt");
}

std::uint64_t padding_after(std::uint64_t size, const Layout& layout) {
  return round_up(size, layout.alignment) - size;
}

Member::Type type_of(std::uint64_t mode, std::uint64_t links, std::uint64_t size) {
  if (S_ISDIR(mode)) return Member::Type::folder;
  if (!S_ISREG(mode)) return Member::Type::other;
  // All names of a file come first, empty, and the last one has the data.
  return links > 1 && size == 0 ? Member::Type::hard_link : Member::Type::file;
}

}  // namespace

bool is_cpio(Bytes head) {
  return head.starts_with("07070") && head.holds(0, kMagicBytes + kNewAscii.bytes) &&
         std::ranges::all_of(head.first(14).text(), is_alphanumeric);
}

CpioReader::CpioReader(ByteSource source, Budget& budget)
    : source_(std::move(source)), budget_(budget), discarded_(256 * kKiB) {}

std::optional<Member> CpioReader::next() {
  return at_place(
      [&] { return place(); },
      [&]() -> std::optional<Member> {
        skip(std::exchange(data_left_, 0) + padding_);
        const Layout& layout = layout_of(take(kMagicBytes));
        const std::string header = take(layout.bytes);
        const auto number = [&](Field field) {
          const auto value = parse_number(header.substr(field.offset, field.digits), layout.base);
          if (!value) throw InputError("a cpio header has a field that is no number: corrupt");
          return *value;
        };
        const std::uint64_t name_size = number(layout.name_size);
        if (name_size > kLongestName)
          throw InputError("a cpio header claims a name of {} bytes, over the limit of 64 KiB",
                           name_size);
        std::string name = take(name_size);
        name.resize(std::min(name.find('\0'), name.size()));
        if (name == "TRAILER!!!") {
          while (source_(discarded_) == discarded_.size()) {
          }
          return std::nullopt;
        }
        budget_.spend_entries(1);
        last_name_ = name.empty() ? "(unnamed)" : name;
        skip(padding_after(kMagicBytes + layout.bytes + name_size, layout));
        data_left_ = number(layout.size);
        padding_ = padding_after(data_left_, layout);
        const std::uint64_t mode = number(layout.mode);
        return Member{.name = last_name_,
                      .type = type_of(mode, number(layout.links), data_left_),
                      .size = data_left_,
                      .executable = (mode & S_IXUSR) != 0};
      });
}

std::size_t CpioReader::read(MutableBytes out) {
  const std::size_t count = std::min<std::uint64_t>(out.size(), data_left_);
  at_place([&] { return place(); }, [&] { fill(out.first(count)); });
  data_left_ -= count;
  return count;
}

void CpioReader::fill(MutableBytes out) {
  if (!out.empty() && source_(out) != out.size()) throw InputError("the cpio archive is cut short");
}

std::string CpioReader::take(std::uint64_t size) {
  std::vector<std::uint8_t> bytes(size);
  fill(bytes);
  return {bytes.begin(), bytes.end()};
}

void CpioReader::skip(std::uint64_t size) {
  while (size > 0) {
    const std::size_t count = std::min<std::uint64_t>(size, discarded_.size());
    fill(MutableBytes(discarded_).first(count));
    size -= count;
  }
}

std::string CpioReader::place() const {
  return last_name_.empty() ? "at its start" : "at or after " + last_name_;
}

}  // namespace gpuship::archive
