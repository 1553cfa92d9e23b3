#include "scan/descend.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/amd/data_layout.h"
#include "formats/archive/ar.h"
#include "formats/archive/cpio.h"
#include "formats/archive/image_manifest.h"
#include "formats/archive/rpm.h"
#include "formats/archive/tar.h"
#include "formats/archive/zip.h"
#include "formats/codec/digest.h"
#include "scan/archive_links.h"
#include "scan/binaries.h"
#include "scan/identify.h"
#include "scan/image_system.h"
#include "scan/inspect.h"
#include "scan/python_uses.h"
#include "scan/records.h"
#include "source/source.h"

namespace gpuship::scan {
namespace {

// Python source and image manifests.
constexpr std::uint64_t kLargestText = 4 * kMiB;
// An installer's list of a package's files.
constexpr std::uint64_t kLargestFileList = 64 * kMiB;

struct Location {
  std::string path;
  unsigned depth = 0;
  bool asked_for = false;
  // The path that members are shown under, where it is not `path`.
  std::string package;
  // It is the package that the user named, so its members are the files that get installed.
  bool installs = false;
  // It is part of a deb, rpm or conda package, whose links may lead into other packages.
  bool links_may_leave = false;

  // What it wraps: a package's payload, or the file in a compressed stream.
  Location content(bool must_be_known) const {
    return {path, depth + 1, must_be_known, "", installs, links_may_leave};
  }
  Location payload() const { return {path, depth + 1, true, "", installs, true}; }
};

// Makes the paths of an archive's members. A name that recurs gets "#2", "#3" and so on.
class MemberPaths {
 public:
  explicit MemberPaths(const Location& archive)
      : prefix_(
            NestedPath::of_member(archive.package.empty() ? archive.path : archive.package, "")),
        depth_(archive.depth + 1) {}

  Location next(std::string_view name) {
    strip_prefix(name, "./");
    std::string path = prefix_ + std::string(name);
    if (const unsigned count = ++seen_[path]; count > 1) path += fmt::format("#{}", count);
    return {std::move(path), depth_};
  }

  const std::string& prefix() const { return prefix_; }

 private:
  std::string prefix_;
  unsigned depth_;
  std::map<std::string, unsigned> seen_;
};

std::vector<std::uint8_t> read_head(const ByteSource& source, std::uint64_t size = kHeadBytes) {
  std::vector<std::uint8_t> head(std::min(size, kHeadBytes));
  head.resize(source(head));
  return head;
}

// `source` as it was before `head` was read from it.
ByteSource rewound(std::vector<std::uint8_t> head, ByteSource source) {
  return [head = std::move(head), source = std::move(source),
          given = std::size_t{0}](MutableBytes out) mutable {
    const std::size_t count = std::min(head.size() - given, out.size());
    std::copy_n(head.begin() + static_cast<std::ptrdiff_t>(given), count, out.begin());
    given += count;
    return count + (count < out.size() ? source(out.subspan(count)) : 0);
  };
}

bool is_read_later(std::string_view path) {
  return is_package_record(path) || is_ld_cache(path);
}

// Large data files are told by their start and never unpacked.
bool needs_all_bytes(Bytes head, const Location& location, std::uint64_t size) {
  const FileKind kind = identify(head, location.path);
  if (kind != FileKind::python_source && kind != FileKind::other) return true;
  if (is_read_later(location.path)) return size <= kLargestFileList;
  return size <= kLargestText && (kind == FileKind::python_source ||
                                  archive::could_be_image_document(location.path, head.text()));
}

Contents merged(auto& parts) {
  Contents all;
  for (Contents& part : parts) all.add(std::move(part));
  return all;
}

// A fault in one member is reported under its path, and the others are still read.
template <typename Read>
Contents guarded(const Location& location, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    return {.remarks = {{Remark::Kind::unreadable, location.path, error.what()}}};
  }
}

// Notes a file that a ROCm library looks for by name. A zip of such files speaks through them.
Contents with_layout(const Location& location, Bytes head, Contents contents) {
  const auto data = amd::data_file(location.path);
  if (data && identify(head, "") != FileKind::zip) {
    contents.remarks.push_back(
        {Remark::Kind::kernel_data, location.path, std::string(name_of(data->library))});
  }
  return contents;
}

// Only the manifest says whether it is a part of an image, and that may come later.
std::optional<Contents::Digest> digest_of(const Location& location, Bytes bytes) {
  const std::size_t digits = archive::digest_in_name(location.path).size();
  if (digits == 0 && base_name(location.path) != "layer.tar") return std::nullopt;
  const FileKind kind = identify(bytes, "");
  const Bytes head = bytes.first(kHeadBytes);
  if (kind == FileKind::other && bytes.size() >= kHeadBytes &&
      !archive::could_be_image_document(location.path, head.text()))
    return std::nullopt;
  return Contents::Digest{digits > 64 ? codec::sha512_in_hex(bytes) : codec::sha256_in_hex(bytes),
                          kind != FileKind::compressed};
}

class Descent {
 public:
  Descent(const Options& options, NamePool& names, const Work& work, bool is_on_disk,
          archive::ZipLookahead* lookahead)
      : options_(options),
        names_(names),
        work_(work),
        is_on_disk_(is_on_disk),
        lookahead_(lookahead) {}

  Contents read(const Location& location, const Buffer& file) {
    work_.progress.start_file(location.path);
    Contents contents = with_layout(
        location, file.bytes(), guarded(location, [&] { return read_by_kind(location, file); }));
    if (auto digest = digest_of(location, file.bytes()))
      contents.digests[location.path] = std::move(*digest);
    return contents;
  }

 private:
  Contents read_by_kind(const Location& location, const Buffer& file) {
    const Bytes bytes = file.bytes();
    const FileKind kind = identify(bytes, location.path);
    switch (kind) {
      case FileKind::zip:
        return read_zip(entered(location), bytes);
      case FileKind::tar:
      case FileKind::cpio:
        return read_stream(entered(location), kind,
                           codec::open_stream(codec::StreamFormat::stored, bytes), false);
      case FileKind::compressed:
        return read_compressed(entered(location), bytes);
      case FileKind::rpm: {
        const Bytes payload = archive::rpm_payload(bytes);
        return read_by_kind(entered(location).payload(), file.part(payload.rebased()));
      }
      case FileKind::static_archive:
        return read_static_archive(entered(location), file);
      case FileKind::python_source:
        return read_python(location, bytes);
      case FileKind::bitcode:
        if (is_gpu_bitcode(bytes))
          return {.remarks = {{Remark::Kind::compiles_at_run_time, location.path, "LLVM"}}};
        return pass_over(location, bytes);
      case FileKind::other:
        if (is_read_later(location.path) && !location.asked_for)
          return {.texts = {text_file(location, bytes)}};
        if (bytes.size() <= kLargestText && !location.asked_for &&
            archive::could_be_image_document(location.path, bytes.first(kHeadBytes).text())) {
          return {.documents = {{location.path, std::string(bytes.text())}}};
        }
        return pass_over(location, bytes);
      default:
        Contents contents;
        std::vector<OpenBinary> library{
            {read_binary(kind, bytes, location.path, options_, work_, contents), file}};
        finish_library(library, contents);
        return contents;
    }
  }

  TextFile text_file(const Location& location, Bytes bytes) {
    return {location.path,
            location.depth > 0 || !is_on_disk_ ? std::optional(spool_.keep(bytes)) : std::nullopt};
  }

  Contents read_python(const Location& location, Bytes bytes) {
    Contents contents;
    const auto framework = run_time_compiler(bytes.first(kLargestText));
    if (framework && !is_a_test(location.path)) {
      contents.remarks = {
          {Remark::Kind::compiles_at_run_time, location.path, std::string(*framework)}};
    } else {
      contents = pass_over(location, bytes);
    }
    if (bytes.size() <= kLargestText) contents.texts = {text_file(location, bytes)};
    return contents;
  }

  static Contents pass_over(const Location& location, Bytes head) {
    if (const auto why = why_unreadable(head, location.path, location.asked_for)) {
      throw InputError("{}", *why);
    }
    // An empty tar, which an image can have for a layer, is only zeros.
    if (head.size() >= kKiB &&
        head.first(kHeadBytes).text().find_first_not_of('\0') == std::string_view::npos)
      return {.listings = {{location.path, {}}}};
    return {};
  }

  Location entered(const Location& location) const {
    if (location.depth >= options_.limits.depth) {
      throw InputError("is nested deeper than the limit of {} archives; --limit-depth raises it",
                       options_.limits.depth);
    }
    return location;
  }

  void finish_library(std::vector<OpenBinary>& library, Contents& contents) {
    std::erase_if(library, [](const OpenBinary& open) { return open.binary.modules.empty(); });
    inspect(library, options_, names_, work_);
    for (OpenBinary& open : library) contents.binaries.push_back(std::move(open.binary));
  }

  static std::vector<archive::Member> listing_if_linked(
      const std::vector<archive::ZipMember>& members) {
    std::vector<archive::Member> listing;
    if (std::ranges::none_of(members, archive::is_symbolic_link)) return listing;
    for (const archive::ZipMember& member : members) {
      if (member.name.ends_with('/')) continue;
      listing.push_back({.name = std::string(member.name)});
      if (!archive::is_symbolic_link(member)) continue;
      std::vector<std::uint8_t> target = read_head(archive::open_zip_member(member), member.size);
      listing.back().link = as_bytes(target).text();
    }
    return listing;
  }

  Contents read_zip(const Location& location, Bytes bytes) {
    std::vector<archive::ZipMember> members = archive::read_zip(bytes, work_.budget, true);
    const std::vector<archive::Member> with_links = listing_if_linked(members);
    std::erase_if(members, [](const archive::ZipMember& member) {
      return member.name.ends_with('/') || archive::is_symbolic_link(member);
    });
    const auto is_conda_part = [&](std::string_view name, std::string_view prefix) {
      return members.size() <= 3 && name.starts_with(prefix) && name.ends_with(".tar.zst");
    };
    MemberPaths paths(location);
    std::vector<Location> locations;
    std::vector<std::size_t> order;
    for (const archive::ZipMember& member : members) {
      // A .conda is a zip of two tars: the files to install, and the recipe with its tests.
      if (!is_conda_part(member.name, "info-")) order.push_back(locations.size());
      locations.push_back(paths.next(member.name));
      if (is_conda_part(member.name, "pkg-")) {
        locations.back().package = location.path;
        locations.back().installs = location.installs;
        locations.back().links_may_leave = true;
      }
    }
    // Largest first, so that the others are read while it inflates.
    std::ranges::stable_sort(order, std::greater(),
                             [&](auto index) { return members[index].size; });
    std::vector<Contents> parts(members.size());
    work_.pool.for_each(order.size(), [&](std::size_t position) {
      const std::size_t index = order[position];
      parts[index] = guarded(locations[index],
                             [&] { return read_zip_member(locations[index], members[index]); });
    });
    Contents contents = merged(parts);
    add_links(location.path, paths.prefix(), location.links_may_leave, with_links, contents);
    if (location.installs && contents.files.empty()) {
      for (std::size_t index = 0; index < members.size(); ++index)
        contents.files.push_back(
            {locations[index].path, members[index].size, members[index].stored.size()});
    }
    return contents;
  }

  Contents read_zip_member(const Location& location, const archive::ZipMember& member) {
    if (member.size > 2 * kHeadBytes) {
      std::vector<std::uint8_t> head = read_head(archive::open_zip_member(member));
      if (!needs_all_bytes(as_bytes(head), location, member.size)) {
        return with_layout(location, as_bytes(head), pass_over(location, as_bytes(head)));
      }
    }
    const auto ready = lookahead_ != nullptr && location.depth == 1
                           ? lookahead_->take(member, work_)
                           : std::nullopt;
    return read(location, ready ? *ready : archive::unpack_zip_member(member, work_));
  }

  Contents read_compressed(const Location& location, Bytes bytes) {
    const ByteSource stream = codec::open_stream(
        codec::stream_format(bytes).value_or(codec::StreamFormat::stored), bytes);
    const ByteSource metered = [&](MutableBytes out) {
      const std::size_t count = stream(out);
      work_.will_decode(count);
      return count;
    };
    std::vector<std::uint8_t> head = read_head(metered);
    const FileKind kind = identify(as_bytes(head), "");
    if (kind == FileKind::other) return pass_over(location, as_bytes(head));
    const ByteSource whole = rewound(std::move(head), metered);
    if (kind == FileKind::tar || kind == FileKind::cpio)
      return read_stream(location, kind, whole, true);
    std::uint64_t size = 0;
    const Buffer inner = Workspace::spool([&](MutableBytes out) {
      const std::size_t count = whole(out);
      work_.budget.admit_file(size += count);
      return count;
    });
    return read_by_kind(location.content(location.asked_for), inner);
  }

  // The next member that is worth a look: all of it, or just its start.
  std::optional<std::pair<Location, Buffer>> take_member(archive::MemberReader& reader,
                                                         MemberPaths& paths,
                                                         std::vector<archive::Member>& listing) {
    auto member = reader.next();
    for (; member && member->type != archive::Member::Type::file; member = reader.next())
      listing.push_back(*member);
    if (!member) return std::nullopt;
    Location location = paths.next(member->name);
    listing.push_back(*member);
    listing.back().scanned_as = location.path;
    const ByteSource data = [&](MutableBytes out) { return reader.read(out); };
    std::vector<std::uint8_t> head = read_head(data, member->size);
    std::uint64_t size = head.size();
    if (needs_all_bytes(as_bytes(head), location, member->size)) {
      size = member->size;
      at_place([&] { return member->name; }, [&] { work_.budget.admit_file(size); });
    }
    // Holes in a sparse member are bytes that no stream has paid for.
    if (member->sparse) work_.will_decode(size);
    return {{std::move(location), work_.workspace.collect(size, rewound(std::move(head), data))}};
  }

  Contents read_stream(const Location& location, FileKind kind, const ByteSource& source,
                       bool compressed) {
    if (kind == FileKind::cpio) {
      archive::CpioReader cpio(source, work_.budget);
      return read_members(location, cpio);
    }
    archive::TarReader tar(source, work_.budget, compressed);
    return read_members(location, tar);
  }

  Contents read_members(const Location& location, archive::MemberReader& reader) {
    MemberPaths paths(location);
    std::mutex mutex;
    std::deque<Contents> parts;
    std::vector<archive::Member> listing;
    bool ended = false;
    // A stream has one reader at a time, so two lanes suffice: one unpacks while the other scans.
    work_.pool.for_each(2, [&](std::size_t /*lane*/) {
      for (std::unique_lock lock(mutex); !ended; lock.lock()) {
        std::optional<std::pair<Location, Buffer>> member;
        Contents& part = parts.emplace_back();
        ended = true;
        part = guarded(location, [&] {
          member = take_member(reader, paths, listing);
          return Contents();
        });
        ended = !member;
        lock.unlock();
        if (member) part = read(member->first, member->second);
      }
    });
    Contents contents = merged(parts);
    for (const archive::Member& member : listing) {
      if (location.installs && !member.scanned_as.empty())
        contents.files.push_back({member.scanned_as, member.size});
    }
    add_links(location.path, paths.prefix(), location.links_may_leave, listing, contents);
    contents.listings[location.path] = std::move(listing);
    return contents;
  }

  Buffer thin_member(const Location& archive, std::string_view name) const {
    if (archive.depth > 0 || !is_on_disk_) {
      throw InputError("is only referred to by a thin archive, so it is not in the package");
    }
    if (is_network_path(name)) throw InputError("is on another machine, which is not asked for it");
    return source::read_file(path_in(parent_of(archive.path), name));
  }

  Contents read_deb(const Location& location, const Buffer& file,
                    const std::vector<archive::ArMember>& members) {
    for (const archive::ArMember& member : members) {
      if (member.name.starts_with("data.tar"))
        return read_by_kind(location.payload(), file.part(member.content));
    }
    throw InputError("the Debian package has no data.tar: cut short or corrupt");
  }

  // The members are inspected together, because together they are one library.
  Contents read_static_archive(const Location& location, const Buffer& file) {
    const bool thin = file.bytes().starts_with(archive::kThinArMagic);
    const std::vector<archive::ArMember> members = archive::read_ar(file.bytes(), work_.budget);
    if (!members.empty() && members.front().name == "debian-binary")
      return read_deb(location, file, members);
    MemberPaths paths(location);
    std::vector<Location> locations;
    locations.reserve(members.size());
    for (const archive::ArMember& member : members) locations.push_back(paths.next(member.name));

    std::vector<Contents> parts(members.size());
    std::vector<OpenBinary> library(members.size());
    work_.pool.for_each(members.size(), [&](std::size_t index) {
      const Location& place = locations[index];
      parts[index] = guarded(place, [&] {
        const Buffer content =
            thin ? thin_member(location, members[index].name) : file.part(members[index].content);
        const FileKind kind = identify(content.bytes(), "");
        // The stubs of a Windows import library are named after their DLL.
        if (kind == FileKind::other && content.bytes().starts_with({"\0\0\xFF\xFF", 4}))
          return Contents();
        if (kind != FileKind::host_elf && kind != FileKind::host_coff) return read(place, content);
        Contents part;
        Binary binary = read_binary(kind, content.bytes(), place.path, options_, work_, part);
        binary.archive = location.path;
        binary.member = index;
        if (!binary.modules.empty()) library[index] = {std::move(binary), content};
        return part;
      });
    });
    Contents contents = merged(parts);
    finish_library(library, contents);
    return contents;
  }

  const Options& options_;
  NamePool& names_;
  const Work& work_;
  bool is_on_disk_;
  archive::ZipLookahead* lookahead_;
  Spool spool_;
};

}  // namespace

Contents descend(const std::string& path, Origin origin, const Buffer& file, const Options& options,
                 NamePool& names, const Work& work, archive::ZipLookahead* lookahead) {
  const bool asked_for = origin == Origin::named || origin == Origin::downloaded;
  return Descent(options, names, work, origin <= Origin::named, lookahead)
      .read({path, 0, asked_for, "", asked_for}, file);
}

}  // namespace gpuship::scan
