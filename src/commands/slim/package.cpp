#include "commands/slim/package.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "commands/slim/kernel_data.h"
#include "formats/archive/wheel_record.h"
#include "formats/archive/zip.h"
#include "scan/identify.h"

namespace gpuship::slim {
namespace {

using archive::ZipMember;
using scan::FileKind;

struct NewMember {
  std::optional<ZipMember> member;  // nothing if it is dropped
  Buffer storage;
  std::optional<std::string> record_fields;
  std::vector<FileChange> changes;
};

class ZipSlimmer {
 public:
  ZipSlimmer(const std::string& path, const Contents& contents, const Context& context)
      : path_(path), contents_(contents), context_(context) {}

  std::optional<Buffer> run(Bytes file, const Store& store, std::vector<FileChange>& changes,
                            bool& checking) const {
    const std::vector<ZipMember> members = archive::read_zip(file, context_.work.budget, true);
    refuse_what_must_stay(members);
    std::vector<NewMember> slimmed(members.size());
    context_.work.pool.for_each(
        members.size(), [&](std::size_t index) { slimmed[index] = slim_member(members[index]); });
    std::map<std::string, std::string> revised;
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (const auto& fields = slimmed[index].record_fields)
        revised.emplace(members[index].name, *fields);
    }
    std::vector<ZipMember> written;
    written.reserve(members.size());
    for (NewMember& each : slimmed) {
      if (!each.member) continue;
      if (!revised.empty() && archive::is_record(each.member->name)) revise_record(each, revised);
      written.push_back(*each.member);
    }
    std::optional<Buffer> stored;
    if (!revised.empty()) {
      stored = store(archive::write_zip(written));
      checking = true;
      at_place([] { return "the result failed its check"; },
               [&] { verify(stored->bytes(), written, revised); });
    }
    for (NewMember& each : slimmed) std::ranges::move(each.changes, std::back_inserter(changes));
    return stored;
  }

 private:
  static void refuse_what_must_stay(const std::vector<ZipMember>& members) {
    std::set<std::string_view> names;
    for (const ZipMember& member : members) {
      const std::string_view name = member.name;
      if (name.ends_with("/RECORD.jws") || name.ends_with("/RECORD.p7s") ||
          name == ".signature.p7s" || (name.starts_with("META-INF/") && name.ends_with(".SF")))
        throw InputError("it is signed, in {}", name);
      if (name.starts_with("pkg-") && name.ends_with(".tar.zst"))
        throw InputError(
            "conda packages are not rewritten; slim the installed files with --in-place");
      if (!names.insert(name).second) throw InputError("it has two members named {}", name);
    }
  }

  NewMember slim_member(const ZipMember& member) const {
    std::string_view name = member.name;
    strip_prefix(name, "./");
    const std::string path = NestedPath::of_member(path_, name);
    if (contents_.unneeded.contains(path))
      return {.record_fields = "", .changes = {{path, member.size}}};
    NewMember result{member};
    if (!contents_.with_gpu_code.contains(path)) return result;
    const Work& work = context_.work;
    const auto content = slim_file(
        path, archive::unpack_zip_member(member, work),
        [&](const Splice& splice) { return splice.joined(work.workspace); }, contents_,
        result.changes, context_);
    if (!content) return result;
    result.member = archive::with_content(member, content->bytes(), result.storage, work.workspace,
                                          context_.spool);
    result.record_fields = archive::hash_and_size(content->bytes());
    return result;
  }

  void revise_record(NewMember& record, const std::map<std::string, std::string>& revised) const {
    if (!record.member) return;
    const ZipMember member = *record.member;
    const std::string_view info = member.name.substr(0, member.name.rfind('/'));
    const std::string_view root = info.substr(0, info.rfind('/') + 1);
    const Buffer old = archive::unpack_zip_member(member, context_.work);
    const std::string text = archive::revise_record(
        old.bytes().text(), [&](const std::string& path, std::string_view /*size*/) {
          const auto found = revised.find(std::string(root) + path);
          return found == revised.end() ? std::nullopt : std::optional(found->second);
        });
    if (text != old.bytes().text())
      record.member = archive::with_content(member, Bytes(text), record.storage,
                                            context_.work.workspace, context_.spool);
  }

  void verify(Bytes file, const std::vector<ZipMember>& written,
              const std::map<std::string, std::string>& revised) const {
    const std::vector<ZipMember> read = archive::read_zip(file, context_.work.budget, true);
    const bool same =
        std::ranges::equal(read, written, [](const ZipMember& one, const ZipMember& other) {
          return one.name == other.name && one.crc32 == other.crc32 &&
                 one.stored.text() == other.stored.text();
        });
    if (!same) throw InputError("a member differs");
    context_.work.pool.for_each(read.size(), [&](std::size_t index) {
      if (revised.contains(std::string(read[index].name)))
        archive::unpack_zip_member(read[index], context_.work);
    });
  }

  const std::string& path_;
  const Contents& contents_;
  const Context& context_;
};

}  // namespace

Contents contents_of(const Inventory& inventory, const Options& options) {
  Contents contents{.unneeded = unneeded_kernel_data(inventory, options.gpus)};
  const auto add = [&](const std::string& path) {
    for (const std::string_view level : NestedPath(path).levels())
      contents.with_gpu_code.emplace(level);
  };
  for (const Binary& binary : inventory.binaries) add(binary.path);
  for (const std::string& path : contents.unneeded) add(path);
  return contents;
}

std::optional<Buffer> slim_file(const std::string& path, const Buffer& file, const Store& store,
                                const Contents& contents, std::vector<FileChange>& changes,
                                const Context& context) {
  const FileKind kind = scan::identify(file.bytes(), "");
  const std::uint64_t size = file.bytes().size();
  bool checking = false;
  try {
    if (kind == FileKind::zip)
      return ZipSlimmer(path, contents, context).run(file.bytes(), store, changes, checking);
    if (kind == FileKind::tar || kind == FileKind::cpio || kind == FileKind::compressed ||
        kind == FileKind::rpm || file.bytes().starts_with("!<arch>\ndebian-binary"))
      throw InputError("such packages are not rewritten; slim the installed files with --in-place");
  } catch (const InputError& error) {
    changes.push_back({.path = path,
                       .before = size,
                       .after = size,
                       .left_because = error.what(),
                       .failed_check = checking});
    return std::nullopt;
  }
  return slim_library(file, store, changes.emplace_back(FileChange{path}), context);
}

}  // namespace gpuship::slim
