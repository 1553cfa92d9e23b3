// Each struct is its members in order, each number a LEB128, and each list its length and its
// items. A name that recurs is the number of its first use. All of it is in frames of zstd.
#include "scan/cached_listing.h"

#include <unordered_map>

#include "base/error.h"
#include "formats/codec/encode.h"
#include "formats/codec/stream.h"

namespace gpuship::scan {
namespace {

// A struct that gains a member no longer compiles here.
#define GPUSHIP_MEMBERS(Type, ...)                          \
  template <typename Value>                                 \
    requires std::same_as<std::remove_const_t<Value>, Type> \
  auto members_of(Value& value) {                           \
    auto& [__VA_ARGS__] = value;                            \
    return std::tie(__VA_ARGS__);                           \
  }
// NOLINTBEGIN(bugprone-macro-parentheses)
GPUSHIP_MEMBERS(Version, a, b)
GPUSHIP_MEMBERS(Target, a, b, c, d, e)
GPUSHIP_MEMBERS(Kernel, a, b, c, d, e, f, g, h, i, j, k)
GPUSHIP_MEMBERS(Linkage, a, b)
GPUSHIP_MEMBERS(Payload, a, b, c, d, e)
GPUSHIP_MEMBERS(Measures, a, b, c, d)
GPUSHIP_MEMBERS(Image, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
GPUSHIP_MEMBERS(Module, a, b, c, d, e, f, g, h, i, j, k, l)
GPUSHIP_MEMBERS(Binary, a, b, c, d, e, f, g, h, i, j, k)
GPUSHIP_MEMBERS(Remark, a, b, c, d)
GPUSHIP_MEMBERS(Compiler, a, b)
GPUSHIP_MEMBERS(PythonUse, a, b, c, d)
GPUSHIP_MEMBERS(VersionNeed, a, b, c)
GPUSHIP_MEMBERS(Symbols::Import, a, b)
GPUSHIP_MEMBERS(Symbols::Export, a, b, c)
GPUSHIP_MEMBERS(Symbols, a, b, c, d, e)
GPUSHIP_MEMBERS(Loadable, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
GPUSHIP_MEMBERS(InstalledFile, a, b, c, d)
GPUSHIP_MEMBERS(ForwardDriver, a, b)
GPUSHIP_MEMBERS(ImageDemands, a, b, c, d)
GPUSHIP_MEMBERS(Package::Requirement, a, b, c, d, e)
GPUSHIP_MEMBERS(Package, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
GPUSHIP_MEMBERS(FileConflict, a, b, c)
GPUSHIP_MEMBERS(System, a, b, c, d, e, f, g, h, i)
GPUSHIP_MEMBERS(Inventory, a, b, c, d, e, f, g, h, i, j, k, l, m)
GPUSHIP_MEMBERS(archive::Member, a, b, c, d, e, f, g)
GPUSHIP_MEMBERS(TextFile, a, b, c)
GPUSHIP_MEMBERS(Contents::Digest, a, b)
GPUSHIP_MEMBERS(OtherName, a, b, c, d)
GPUSHIP_MEMBERS(Contents, a, b, c, d, e, f, g, h, i, j, k, l)
// NOLINTEND(bugprone-macro-parentheses)
#undef GPUSHIP_MEMBERS

template <typename Value>
concept Whole = std::is_integral_v<Value> || std::is_enum_v<Value>;
template <typename Value>
concept Struct = requires(Value& value) { members_of(value); };
template <typename Value>
concept List = requires(Value& value) { value.insert(value.end(), *value.begin()); } &&
               !std::same_as<Value, std::string>;

constexpr unsigned kLowBits = 0x7F;
constexpr unsigned kMoreBit = 0x80;

// NOLINTBEGIN(misc-no-recursion): only a module holds another, and the reader counts those
class Packer {
 public:
  Splice finish() {
    flush();
    return std::move(frames_);
  }

  void put(Whole auto value) {
    auto number = static_cast<std::uint64_t>(value);
    for (; number > kLowBits; number >>= 7U)
      chunk_ += static_cast<char>((number & kLowBits) | kMoreBit);
    chunk_ += static_cast<char>(number);
  }
  void put(double value) { put(std::bit_cast<std::uint64_t>(value)); }
  void put(const std::string& text) { put_text(text); }
  void put(const Buffer& buffer) { put_text(buffer.bytes().text()); }
  void put(const DriverVersion& version) { put(version.text()); }
  void put(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size());
    put(entry->second);
    if (is_new) put_text(name);
  }
  void put(const std::shared_ptr<NamePool>& /*pool*/) {}
  template <typename Value>
  void put(const std::shared_ptr<const Value>& value) {
    put(value != nullptr);
    if (value) put(*value);
  }
  template <typename Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <typename Key, typename Value>
  void put(const std::pair<Key, Value>& pair) {
    put(pair.first);
    put(pair.second);
  }
  void put(const List auto& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }
  void put(const Struct auto& value) {
    std::apply([&](const auto&... members) { (put(members), ...); }, members_of(value));
    if (chunk_.size() > 4 * kMiB) flush();
  }

 private:
  void put_text(std::string_view text) {
    put(text.size());
    chunk_ += text;
  }

  void flush() {
    frames_.add(spool_.keep(codec::encode_zstd(Bytes(chunk_), 1, false, workspace_).bytes()));
    chunk_.clear();
  }

  std::string chunk_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  Workspace workspace_{32 * kMiB};
  Spool spool_;
  Splice frames_;
};

class Unpacker {
 public:
  Unpacker(Bytes packed, NamePool& pool) : pool_(pool) {
    constexpr std::uint64_t kLargest = 16 * kGiB;
    file_ = codec::decompress(codec::StreamFormat::zstd, packed, kLargest);
  }

  template <typename Value>
  Value take() {
    Value value{};
    get(value);
    return value;
  }

 private:
  template <Whole Value>
  void get(Value& value) {
    std::uint64_t number = 0;
    for (unsigned shift = 0, byte = kMoreBit; (byte & kMoreBit) != 0; shift += 7) {
      if (shift >= 64) throw InputError("a number at offset {:#x} has no end", at_);
      byte = file_.bytes().read<std::uint8_t>(at_++, "a number");
      number |= std::uint64_t{byte & kLowBits} << shift;
    }
    value = static_cast<Value>(number);
  }
  void get(double& value) { value = std::bit_cast<double>(take<std::uint64_t>()); }
  void get(std::string& text) { text = take_bytes().text(); }
  void get(Buffer& buffer) { buffer = file_.part(take_bytes().rebased()); }
  void get(std::string_view& name) {
    const auto number = take<std::uint64_t>();
    if (number == names_.size()) names_.push_back(pool_.keep(take_bytes().text()));
    if (number >= names_.size()) throw InputError("name {} is used before it is given", number);
    name = names_[number];
  }
  void get(std::shared_ptr<NamePool>& /*pool*/) {}
  template <typename Value>
  void get(std::shared_ptr<const Value>& value) {
    if (!take<bool>()) return;
    if (++depth_ > 2) throw InputError("its modules nest too deeply");
    value = std::make_shared<const Value>(take<Value>());
    --depth_;
  }
  template <typename Value>
  void get(std::optional<Value>& value) {
    if (take<bool>()) value = take<Value>();
  }
  void get(std::optional<ForwardDriver>& driver) {
    if (!take<bool>()) return;
    const auto version = DriverVersion::parse(take<std::string>());
    if (!version) throw InputError("a driver has no version");
    driver = {*version, take<std::vector<unsigned>>()};
  }
  template <List Items>
  void get(Items& items) {
    // Each item takes a byte at least, so a wrong count ends with the bytes.
    for (auto count = take<std::uint64_t>(); count > 0; --count) {
      if constexpr (requires { typename Items::mapped_type; }) {
        auto key = take<std::string>();
        items.emplace_hint(items.end(), std::move(key), take<typename Items::mapped_type>());
      } else {
        get(items.emplace_back());
      }
    }
  }
  void get(Struct auto& value) {
    std::apply([&](auto&... members) { (get(members), ...); }, members_of(value));
  }

  Bytes take_bytes() {
    const auto size = take<std::uint64_t>();
    const Bytes bytes = file_.bytes().slice(at_, size, "a text");
    at_ += size;
    return bytes;
  }

  NamePool& pool_;
  Buffer file_;
  std::uint64_t at_ = 0;
  unsigned depth_ = 0;
  std::vector<std::string_view> names_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Splice pack(const Contents& contents) {
  Packer packer;
  packer.put(contents);
  return packer.finish();
}

Splice pack(const Inventory& inventory) {
  Packer packer;
  packer.put(inventory);
  return packer.finish();
}

Contents unpack_contents(Bytes packed, NamePool& names) {
  return Unpacker(packed, names).take<Contents>();
}

Inventory unpack_inventory(Bytes packed, const std::shared_ptr<NamePool>& names) {
  auto inventory = Unpacker(packed, *names).take<Inventory>();
  inventory.names = names;
  return inventory;
}

}  // namespace gpuship::scan
