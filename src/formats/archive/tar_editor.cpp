#include "formats/archive/tar_editor.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "formats/archive/tar.h"
#include "formats/codec/stream.h"

namespace gpuship::archive {
namespace {

constexpr std::uint64_t kTarBlock = 512;

// Of a ustar header.
struct TarField {
  std::size_t offset;
  std::size_t length;
};
constexpr TarField kName{0, 100};
constexpr TarField kModeAndOwner{100, 24};
constexpr TarField kSize{124, 12};
constexpr TarField kTime{136, 12};
constexpr TarField kChecksum{148, 8};
constexpr TarField kType{156, 1};
constexpr TarField kLink{157, 100};
constexpr TarField kMagic{257, 8};

void set(std::string& header, TarField field, std::string text) {
  text.resize(field.length, '\0');
  header.replace(field.offset, field.length, text);
}

// With its size and its checksum.
std::string sealed(std::string header, std::uint64_t size) {
  std::string digits = fmt::format("{:011o}", size);
  if (digits.size() >= kSize.length) {
    // GNU's form for 8 GiB and more.
    digits.assign(kSize.length, '\0');
    for (std::size_t place = 0; place < sizeof(size); ++place)
      digits[kSize.length - 1 - place] = static_cast<char>(size >> (8 * place));
    digits[0] = '\x80';
  }
  set(header, kSize, digits);
  set(header, kChecksum, std::string(kChecksum.length, ' '));
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  set(header, kChecksum, fmt::format("{:06o}{} ", sum, '\0'));
  return header;
}

void add_record(const std::string& name, char type, const Buffer& data, Splice& tar) {
  // GNU's way with a long name, which every reader knows.
  if (name.size() > kName.length)
    add_record("././@LongLink", 'L', Buffer::holding(name + '\0'), tar);
  std::string header(kTarBlock, '\0');
  set(header, kName, name);
  set(header, kModeAndOwner, fmt::format("0000644{0}0000000{0}0000000", '\0'));
  set(header, kTime, "00000000000");
  set(header, kType, {type});
  set(header, kMagic, "ustar  ");
  tar.add_copy(sealed(header, data.bytes().size()));
  tar.add(data);
  tar.pad_to(kTarBlock);
}

// A pax record outranks the header. With leading zeros it keeps its length.
void set_pax_size(std::string& extensions, std::uint64_t size) {
  static const RE2 record(R"([\x00\n]\d+ size=(\d+)\n)", RE2::Latin1);
  re2::StringPiece old;
  if (!RE2::PartialMatch(extensions, record, &old)) return;
  const std::string digits = fmt::format("{:0{}}", size, old.size());
  if (digits.size() > old.size()) throw InputError("a member's new size does not fit its header");
  extensions.replace(static_cast<std::size_t>(old.data() - extensions.data()), old.size(), digits);
}

}  // namespace

TarEditor::TarEditor(Buffer tar, Budget& budget, bool checked) : tar_(std::move(tar)) {
  TarReader reader(codec::open_stream(codec::StreamFormat::stored, tar_.bytes()), budget, checked);
  while (true) {
    std::optional<Member> member = reader.next();
    if (!places_.empty()) places_.back().end = std::min(reader.members_end(), tar_.bytes().size());
    if (!member) return;
    members_.push_back(std::move(*member));
    places_.push_back({reader.members_end(), reader.position()});
  }
}

Buffer TarEditor::content(std::size_t index) const {
  if (const auto edit = edits_.find(index); edit != edits_.end())
    return edit->second.content.value_or(Buffer());
  if (members_[index].sparse) throw InputError("it is stored as a sparse file");
  return tar_.part(
      tar_.bytes().slice(places_[index].data, members_[index].size, "a member").rebased());
}

std::string TarEditor::headers(std::size_t index) const {
  const Place& place = places_[index];
  return std::string(tar_.bytes().slice(place.start, place.data - place.start, "a header").text());
}

std::string TarEditor::attributes(std::size_t index) const {
  static const RE2 record(R"(\d+ ((?:SCHILY|LIBARCHIVE|RHT)\.[^\n]*|[ug]id=\d+)\n)", RE2::Latin1);
  const std::string all = headers(index);
  std::string found =
      all.substr(all.size() - kTarBlock + kModeAndOwner.offset, kModeAndOwner.length);
  re2::StringPiece rest(all);
  for (std::string each; RE2::FindAndConsume(&rest, record, &each);) found += each;
  return found;
}

void TarEditor::replace(std::size_t index, Buffer content) {
  edits_[index] = {.content = std::move(content)};
}

Splice TarEditor::edited(std::size_t index, const Edit& edit) const {
  Splice member;
  if (edit.removed) return member;
  std::string extensions = headers(index);
  std::string header = extensions.substr(extensions.size() - kTarBlock);
  extensions.resize(extensions.size() - kTarBlock);
  const Buffer data = edit.content.value_or(Buffer());
  set_pax_size(extensions, data.bytes().size());
  if (edit.first) {
    const std::string& target = members_[*edit.first].name;
    if (target.size() > kLink.length)
      add_record("././@LongLink", 'K', Buffer::holding(target + '\0'), member);
    set(header, kType, "1");
    set(header, kLink, target);
  }
  member.add_copy(extensions + sealed(header, data.bytes().size()));
  member.add(data);
  return member;
}

Splice TarEditor::finish() const {
  Splice tar;
  std::uint64_t copied = 0;
  const auto copy_up_to = [&](std::uint64_t end) {
    tar.add(tar_.part(tar_.bytes().slice(copied, end - copied, "members")));
  };
  for (const auto& [index, edit] : edits_) {
    copy_up_to(places_[index].start);
    tar.add(edited(index, edit));
    tar.pad_to(kTarBlock);
    copied = places_[index].end;
  }
  copy_up_to(places_.empty() ? 0 : places_.back().end);
  tar.pad_to(kTarBlock);
  tar.add_zeros(2 * kTarBlock);
  return tar;
}

void TarEditor::verify(const TarEditor& tar) const {
  std::size_t next = 0;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const auto found = edits_.find(index);
    static const Edit none;
    const Edit& edit = found == edits_.end() ? none : found->second;
    if (edit.removed) continue;
    const Member& was = members_[index];
    const Member* is = next < tar.members_.size() ? &tar.members_[next] : nullptr;
    if (is == nullptr || is->name != was.name ||
        is->type != (edit.first ? Member::Type::hard_link : was.type) ||
        is->link != (edit.first ? members_[*edit.first].name : was.link) ||
        (edit.content && tar.content(next).bytes().text() != edit.content->bytes().text()))
      throw InputError("member {} differs", was.name);
    ++next;
  }
  if (next != tar.members_.size()) throw InputError("it has more members than it should");
}

Splice write_tar(const std::map<std::string, Buffer>& files) {
  Splice tar;
  for (const auto& [name, content] : files) add_record(name, '0', content, tar);
  tar.add_zeros(2 * kTarBlock);
  return tar;
}

}  // namespace gpuship::archive
