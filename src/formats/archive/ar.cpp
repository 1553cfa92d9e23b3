#include "formats/archive/ar.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::archive {
namespace {

constexpr std::uint64_t kHeaderSize = 60;

struct Header {
  std::string_view name;
  std::uint64_t size = 0;
};

Header read_header(Bytes file, std::uint64_t offset) {
  const std::string_view text = file.slice(offset, kHeaderSize, "a member's header").text();
  const auto size = parse_number(trim(text.substr(48, 10)));
  if (!text.ends_with("`\n") || !size) {
    throw InputError("the member header at offset {:#x} is corrupt", offset);
  }
  return {trim(text.substr(0, 16)), *size};
}

// GNU's "/", "//" and "/SYM64/", and Microsoft's "/<ECSYMBOLS>/".
bool is_table(std::string_view name) {
  return name.starts_with('/') && (name.size() == 1 || !is_digit(name[1]));
}

std::string_view long_name(Bytes table, std::string_view reference) {
  constexpr std::uint64_t kLongestPath = 4096;
  const auto offset = parse_number(trim(reference.substr(0, reference.find_first_of(":/"))));
  if (!offset) throw InputError("the member name \"/{}\" is corrupt", reference);
  const std::string_view rest =
      table.from(*offset, "a long member name").first(kLongestPath).text();
  return rest.substr(0, rest.find_first_of(std::string_view("\n\0", 2)));
}

ArMember named_member(std::string_view name, Bytes content, Bytes long_names) {
  if (name.size() > 3 && strip_prefix(name, "#1/")) {
    const auto length = parse_number(name);
    if (!length) throw InputError("the member name \"#1/{}\" is corrupt", name);
    name = content.slice(0, *length, "a BSD member name").text();
    return {name.substr(0, name.find('\0')), content.from(*length, "a member").rebased()};
  }
  if (strip_prefix(name, "/")) name = long_name(long_names, name);
  strip_suffix(name, "/");
  return {name, content.rebased()};
}

// An archive cut between two members looks whole, except that its symbol table points past it.
void check_symbol_table(Bytes table, Bytes file) {
  const auto word = [&](std::uint64_t index) {
    return __builtin_bswap32(table.read<std::uint32_t>(4 * index, "the archive's symbol table"));
  };
  if (table.empty()) return;
  const std::uint64_t count = word(0);
  if (count > 0) file.slice(word(count), kHeaderSize, "a member that the symbol table lists");
}

// GNU's table has big-endian offsets after a count. BSD's has pairs of a name and an offset.
Splice moved_symbol_table(const ArMember& table,
                          const std::map<std::uint64_t, std::uint64_t>& moves) {
  const bool bsd = table.name.starts_with("__.SYMDEF");
  const std::uint64_t width = contains(table.name, "64") ? 8 : 4;
  std::string bytes(table.content.text());
  const auto word = [&](std::uint64_t index) {
    std::string digits(table.content.slice(index * width, width, "the symbol table").text());
    if (!bsd) std::ranges::reverse(digits);
    digits.resize(8);
    return Bytes(digits).read<std::uint64_t>(0, "the symbol table");
  };
  const std::uint64_t count = bytes.empty() ? 0 : word(0) / (bsd ? 2 * width : 1);
  for (std::uint64_t symbol = 1; symbol <= count; ++symbol) {
    const std::uint64_t index = bsd ? 2 * symbol : symbol;
    const auto moved = moves.find(word(index));
    if (moved == moves.end()) throw InputError("its symbol table is corrupt");
    std::string digits(Bytes(&moved->second, width).text());
    if (!bsd) std::ranges::reverse(digits);
    bytes.replace(index * width, width, digits);
  }
  return Splice(Buffer::holding(std::move(bytes)));
}

}  // namespace

Splice write_ar(Bytes file, const std::vector<ArMember>& members,
                const std::map<std::size_t, Splice>& replacements) {
  if (file.starts_with(kThinArMagic)) throw InputError("it is a thin archive; slim its members");
  Splice archive(file.first(members.front().header_offset));
  std::map<std::uint64_t, std::uint64_t> moves;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const ArMember& member = members[index];
    moves[member.header_offset] = archive.size();
    const std::uint64_t old_size = read_header(file, member.header_offset).size;
    const Bytes old = file.slice(member.header_offset, kHeaderSize + old_size, "a member");
    const auto replacement = replacements.find(index);
    if (replacement == replacements.end()) {
      archive.add(old);
    } else {
      // BSD's name stands between the header and the content.
      std::string head(old.first(old.size() - member.content.size()).text());
      head.replace(48, 10,
                   fmt::format("{:<10}", head.size() - kHeaderSize + replacement->second.size()));
      archive.add_copy(head);
      archive.add(replacement->second);
    }
    if (archive.size() % 2 != 0) archive.add_copy("\n");
  }
  if (members.front().header_offset == kArMagic.size()) return archive;
  const Header first = read_header(file, kArMagic.size());
  const Bytes content = file.slice(kArMagic.size() + kHeaderSize, first.size, "the symbol table");
  if (first.name == "//") return archive;
  const ArMember table =
      is_table(first.name) ? ArMember{first.name, content} : named_member(first.name, content, {});
  const std::uint64_t end = content.origin() - file.origin() + content.size();
  if (read_header(file, end + (end % 2)).name == "/") throw InputError("it is a Windows archive");
  return archive.patched({{end - table.content.size(), moved_symbol_table(table, moves)}});
}

std::vector<ArMember> read_ar(Bytes file, Budget& budget) {
  const bool thin = file.starts_with(kThinArMagic);
  std::vector<ArMember> members;
  Bytes long_names;
  for (std::uint64_t offset = kArMagic.size(); offset < file.size();) {
    budget.spend_entries(1);
    const bool is_first = offset == kArMagic.size();
    const std::uint64_t header_offset = offset;
    const Header header = read_header(file, offset);
    const bool table = is_table(header.name);
    const Bytes content = file.slice(offset + kHeaderSize, thin && !table ? 0 : header.size,
                                     fmt::format("member {}", header.name));
    offset += kHeaderSize + content.size() + (content.size() % 2);
    if (header.name == "//") long_names = content;
    if (header.name == "/" && is_first) check_symbol_table(content, file);
    if (table) continue;
    ArMember member = named_member(header.name, content, long_names);
    member.header_offset = header_offset;
    if (!member.name.starts_with("__.SYMDEF")) members.push_back(member);
  }
  return members;
}

}  // namespace gpuship::archive
