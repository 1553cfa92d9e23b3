#include "commands/toolkit/members.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/work.h"
#include "formats/archive/ar.h"
#include "formats/archive/seven_zip.h"
#include "formats/archive/tar.h"
#include "formats/archive/zip.h"
#include "formats/codec/stream.h"
#include "source/source.h"

namespace gpuship::toolkit {
namespace {

ByteSource source_of(Bytes bytes) {
  return codec::open_stream(codec::StreamFormat::stored, bytes);
}

}  // namespace

Package::Package(const std::string& path, const Limits& limits)
    : file_(source::read_file(path)), limits_(limits) {
  const Bytes bytes = file_.bytes();
  if (bytes.starts_with(archive::kArMagic)) packaging_ = Packaging::deb;
  if (archive::find_seven_zip(bytes)) packaging_ = Packaging::installer;
  if (packaging_ == Packaging::archive && bytes.starts_with("MZ"))
    throw InputError("this program holds no 7-Zip archive; the network installer will not do");
}

Bytes Package::part_of_deb(std::string_view name) const {
  Budget budget(limits_, file_.bytes().size());
  for (const archive::ArMember& member : archive::read_ar(file_.bytes(), budget)) {
    if (std::string_view(member.name).starts_with(name)) return member.content;
  }
  throw InputError("it is no Debian package: it has no {}", name);
}

std::string Package::architecture() const {
  std::string control(64 * kKiB, '\0');
  visit_tar(part_of_deb("control.tar"), [&](const Member& member, const ByteSource& source) {
    if (base_name(member.name) == "control")
      source({reinterpret_cast<std::uint8_t*>(control.data()), control.size()});
  });
  for (std::string_view line : split(control, "\n")) {
    if (strip_prefix(line, "Architecture:")) return std::string(trim(line));
  }
  return "all";
}

void Package::visit_tar(Bytes tar, const Visit& visit) const {
  Budget budget(limits_, file_.bytes().size());
  const codec::StreamFormat format =
      codec::stream_format(tar).value_or(codec::StreamFormat::stored);
  archive::TarReader reader(codec::open_stream(format, tar), budget,
                            format != codec::StreamFormat::stored);
  while (const std::optional<Member> member = reader.next()) {
    budget.admit_file(member->size);
    if (member->sparse) budget.spend_decoded(member->size);
    visit(*member, [&](MutableBytes out) { return reader.read(out); });
  }
}

void Package::visit_zip(const Visit& visit) const {
  Budget budget(limits_, file_.bytes().size());
  Workspace workspace;
  ThreadPool pool(1);
  Progress progress;
  const Work work{pool, workspace, budget, progress};
  for (const archive::ZipMember& member : archive::read_zip(file_.bytes(), budget)) {
    const Buffer content = archive::unpack_zip_member(member, work);
    visit({.name = std::string(member.name), .size = member.size}, source_of(content.bytes()));
  }
}

void Package::for_each(const Visit& visit) const {
  const Bytes bytes = file_.bytes();
  if (const std::optional<Bytes> inner = archive::find_seven_zip(bytes)) {
    Budget budget(limits_, bytes.size());
    archive::SevenZipReader reader(*inner, budget);
    while (const std::optional<Member> member = reader.next()) {
      budget.admit_file(member->size);
      visit(*member, [&](MutableBytes out) { return reader.read(out); });
    }
  } else if (bytes.starts_with("PK")) {
    visit_zip(visit);
  } else {
    visit_tar(packaging_ == Packaging::deb ? part_of_deb("data.tar") : bytes, visit);
  }
}

}  // namespace gpuship::toolkit
