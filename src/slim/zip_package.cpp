#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/wheel_record.h"
#include "formats/archive/zip.h"
#include "slim/layers.h"
#include "slim/package.h"
#include "slim/plan.h"
#include "slim/variant.h"

namespace gpuship::slim {
namespace {

using archive::ZipMember;

struct NewMember {
  std::optional<ZipMember> member;  // nothing if it is dropped
  std::optional<std::string> record_fields;
  std::vector<FileChange> changes;
};

bool is_conda_part(const ZipMember& member) {
  return (member.name.starts_with("pkg-") || member.name.starts_with("info-")) &&
         member.name.ends_with(".tar.zst");
}

class ZipSlimmer {
 public:
  ZipSlimmer(const std::string& path, const Context& context) : path_(path), context_(context) {}

  std::optional<Buffer> run(Bytes file, const Store& store, Outcome& outcome) const {
    const std::vector<ZipMember> members = archive::read_zip(file, context_.work.budget, true);
    refuse_what_must_stay(members);
    std::vector<NewMember> slimmed(members.size());
    if (members.size() <= 3 && std::ranges::any_of(members, is_conda_part)) {
      slim_conda_parts(members, slimmed, outcome);
    } else {
      context_.work.pool.for_each(
          members.size(), [&](std::size_t index) { slimmed[index] = slim_member(members[index]); });
      keep_variant_true(slimmed);
    }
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
      outcome.is_checking = true;
      verify(stored->bytes(), written, revised);
    }
    for (NewMember& each : slimmed)
      std::ranges::move(each.changes, std::back_inserter(outcome.changes));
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
      if (!names.insert(name).second) throw InputError("it has two members named {}", name);
    }
  }

  NewMember slim_member(const ZipMember& member) const {
    std::string_view name = member.name;
    strip_prefix(name, "./");
    const std::string path = NestedPath::of_member(path_, name);
    const Plan& plan = context_.plan;
    const bool is_dropped = path_ == plan.input() && plan.drops(name);
    if (name.ends_with('/') && is_dropped) return {.record_fields = ""};
    if (is_dropped && archive::is_symbolic_link(member)) plan.refuse_if_linked(name);
    if (is_dropped || plan.is_unneeded(path))
      return {.record_fields = "", .changes = {FileChange::removal(path, member.size)}};
    NewMember result{member};
    if (!plan.to_open().contains(path)) return result;
    const Work& work = context_.work;
    const auto content = slim_file(
        path, archive::unpack_zip_member(member, work),
        [&](const Splice& splice) { return splice.joined(work.workspace); }, result.changes,
        context_);
    if (content) replace(member, content->bytes(), result);
    return result;
  }

  void replace(const ZipMember& member, Bytes content, NewMember& result) const {
    result.member = archive::with_content(member, content, context_.work.workspace, context_.spool);
    result.record_fields = archive::hash_and_size(content);
  }

  // One tar has the files, and the other their hashes.
  void slim_conda_parts(const std::vector<ZipMember>& members, std::vector<NewMember>& slimmed,
                        Outcome& outcome) const {
    std::vector<Tar> tars;
    for (const ZipMember& member : members) {
      if (is_conda_part(member))
        tars.emplace_back(archive::unpack_zip_member(member, context_.work), context_.work);
    }
    outcome.changes = slim_layers(tars, path_, "", context_);
    outcome.is_checking = true;
    auto tar = tars.begin();
    for (std::size_t index = 0; index < members.size(); ++index) {
      slimmed[index].member = members[index];
      if (!is_conda_part(members[index])) continue;
      const Tar& part = *tar++;
      if (!part.editor.has_changes()) continue;
      const Buffer packed =
          part.packed(kLevelOfPackages, context_.work).joined(context_.work.workspace);
      part.verify(packed, context_.work);
      replace(members[index], packed.bytes(), slimmed[index]);
    }
  }

  void keep_variant_true(std::vector<NewMember>& slimmed) const {
    const auto variant = std::ranges::find_if(slimmed, [](const NewMember& each) {
      return each.member && each.member->name.ends_with(".dist-info/variant.json") &&
             std::ranges::count(each.member->name, '/') == 1;
    });
    if (variant == slimmed.end()) return;
    std::vector<Binary> binaries;
    for (const NewMember& each : slimmed) {
      for (const FileChange& change : each.changes)
        std::ranges::copy(change.binaries, std::back_inserter(binaries));
    }
    const ZipMember member = variant->member.value_or(ZipMember());
    const Buffer old = archive::unpack_zip_member(member, context_.work);
    const auto text = at_place(
        [&] { return member.name; },
        [&] { return narrowed_variant(old.bytes().text(), std::move(binaries), context_); });
    if (!text) return;
    replace(member, Bytes(*text), *variant);
    variant->changes = {{.path = NestedPath::of_member(path_, member.name),
                         .before = member.size,
                         .after = text->size(),
                         .is_variant = true}};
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
      record.member =
          archive::with_content(member, Bytes(text), context_.work.workspace, context_.spool);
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
  const Context& context_;
};

}  // namespace

std::optional<Buffer> slim_zip(const std::string& path, Bytes file, const Store& store,
                               Outcome& outcome, const Context& context) {
  return ZipSlimmer(path, context).run(file, store, outcome);
}

}  // namespace gpuship::slim
