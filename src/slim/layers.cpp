#include "slim/layers.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/file_lists.h"
#include "formats/codec/encode.h"
#include "scan/file_tree.h"
#include "scan/identify.h"
#include "slim/duplicates.h"
#include "slim/package.h"
#include "slim/plan.h"

namespace gpuship::slim {
namespace {

using archive::Member;
using scan::rooted;

class LayerSlimmer {
 public:
  LayerSlimmer(std::vector<Tar>& tars, const std::string& archive, const std::string& label,
               const Context& context)
      : tars_(tars),
        root_(NestedPath::of_member(label.empty() ? archive : NestedPath::of_member(archive, label),
                                    "")),
        is_input_(archive == context.plan.input()),
        plan_(context.plan),
        context_(context) {}

  std::vector<FileChange> run() {
    list_files();
    choose_removals();
    context_.work.pool.for_each(files_.size(), [&](std::size_t index) { slim(files_[index]); });
    for (const File& file : files_) {
      if (file.content) editor_of(file).replace(file.member, *file.content);
    }
    if (!removed_.empty() ||
        std::ranges::any_of(files_, [](const File& file) { return file.content.has_value(); }))
      revise_lists();
    remove_members();
    // conda links each file from its cache, or copies it to write the prefix in.
    if (!tree_.entries().contains("info/index.json")) link_duplicates();
    std::vector<FileChange> changes;
    for (File& file : files_) std::ranges::move(file.changes, std::back_inserter(changes));
    return changes;
  }

 private:
  // One that no later layer hides.
  struct File {
    std::size_t layer = 0;
    std::size_t member = 0;
    std::vector<std::string> names;
    std::string path;
    bool goes = false;
    std::optional<Buffer> content;  // if it was rewritten
    std::vector<FileChange> changes;
  };

  archive::TarEditor& editor_of(const File& file) const { return tars_[file.layer].editor; }
  const Member& member_of(const File& file) const { return editor_of(file).members()[file.member]; }

  void list_files() {
    std::vector<File> all;
    for (std::size_t layer = 0; layer < tars_.size(); ++layer) {
      std::vector<Member> members = tars_[layer].editor.members();
      for (std::size_t index = 0; index < members.size(); ++index) {
        if (members[index].type != Member::Type::file) continue;
        members[index].scanned_as = std::to_string(all.size());
        all.push_back({layer, index});
      }
      tree_.apply(members);
    }
    for (const auto& [name, entry] : tree_.entries()) {
      if (const auto number = parse_number(entry.origin)) all[*number].names.push_back(name);
    }
    for (File& file : all) {
      if (file.names.empty()) continue;
      // The scan names an image's file by its first name, and any other as its tar does.
      std::string_view written = member_of(file).name;
      strip_prefix(written, "./");
      file.path = root_ + file.names.front();
      if (!plan_.to_open().contains(file.path) && !plan_.linkable().contains(file.path))
        file.path = root_ + std::string(written);
      for (const std::string& name : file.names) by_name_[name] = files_.size();
      files_.push_back(std::move(file));
    }
  }

  void choose_removals() {
    for (const auto& [name, entry] : tree_.entries()) {
      if (!is_input_ || !plan_.drops(name)) continue;
      if (entry.origin.empty()) plan_.refuse_if_linked(name);
      removed_.insert(name);
    }
    for (const auto& [name, entry] : tree_.entries()) {
      if (!entry.link.empty() && removed_.contains(tree_.resolve(name).value_or("")))
        removed_.insert(name);
    }
    for (File& file : files_) {
      // Its other names may be meant for other chips.
      if (plan_.is_unneeded(file.path) && file.names.size() == 1)
        removed_.insert(file.names.front());
      const auto stays = std::ranges::find_if(
          file.names, [&](const auto& name) { return !removed_.contains(name); });
      file.goes = stays == file.names.end();
      if (file.goes) file.changes = {FileChange::removal(file.path, member_of(file).size)};
      if (!file.goes && removed_.contains(rooted(member_of(file).name)))
        throw CommandError("cannot drop {} without {}, which is a hard link to it",
                           member_of(file).name, *stays);
    }
  }

  void slim(File& file) const {
    if (file.goes || !plan_.to_open().contains(file.path) || plan_.is_unneeded(file.path)) return;
    if (member_of(file).sparse) {
      file.changes = {
          FileChange::left(file.path, member_of(file).size, "it is stored as a sparse file")};
      return;
    }
    file.content = slim_file(
        file.path, editor_of(file).content(file.member),
        [&](const Splice& splice) { return splice.joined(context_.work.workspace); }, file.changes,
        context_);
    // All of them wait until the tar is written.
    if (file.content) file.content = context_.spool.keep(file.content->bytes());
  }

  std::optional<archive::ListedFile> look_up(const std::string& name) const {
    const std::string real = tree_.resolve(name).value_or(name);
    if (removed_.contains(name) || removed_.contains(real)) return archive::ListedFile{true};
    const auto found = by_name_.find(real);
    const std::optional<Buffer> content =
        found == by_name_.end() ? std::nullopt : files_[found->second].content;
    return content ? std::optional(archive::ListedFile{false, *content}) : std::nullopt;
  }

  void revise_lists() {
    for (File& file : files_) {
      const std::string& name = file.names.front();
      if (file.goes || !archive::is_file_list(name)) continue;
      std::string base = name + "/../";
      for (unsigned level = 0; level < archive::depth_of_file_list(name); ++level) base += "../";
      auto text = archive::revise_file_list(
          name, editor_of(file).content(file.member).bytes().text(),
          [&](const std::string& listed, auto /*size*/) {
            return look_up(rooted(listed.starts_with('/') ? listed : base + listed));
          });
      if (text) editor_of(file).replace(file.member, Buffer::holding(std::move(*text)));
    }
  }

  // From every layer, or an older file of that name would show again.
  void remove_members() {
    std::set<std::string> used_folders;
    for (const auto& [name, entry] : tree_.entries()) {
      if (removed_.contains(name)) continue;
      for (std::size_t end = name.find('/'); end != std::string::npos;
           end = name.find('/', end + 1))
        used_folders.insert(name.substr(0, end));
    }
    for (Tar& tar : tars_) {
      const std::vector<Member>& members = tar.editor.members();
      for (std::size_t index = 0; index < members.size(); ++index) {
        const std::string name = rooted(members[index].name);
        const bool is_emptied = members[index].type == Member::Type::folder && is_input_ &&
                                !used_folders.contains(name) &&
                                plan_.removes_folder(root_ + name, name);
        const bool is_orphan = members[index].type == Member::Type::hard_link &&
                               removed_.contains(rooted(members[index].link));
        if (is_emptied || is_orphan || removed_.contains(name)) tar.editor.remove(index);
      }
    }
  }

  // A hard link cannot reach into another layer.
  void link_duplicates() {
    Duplicates duplicates;
    for (std::size_t index = 0; index < files_.size(); ++index) {
      File& file = files_[index];
      if (file.goes || !plan_.linkable().contains(file.path) || member_of(file).sparse) continue;
      const auto read = [this, index] {
        return editor_of(files_[index]).content(files_[index].member);
      };
      const auto first = duplicates.add(index, read().bytes().size(), read, [&](std::size_t other) {
        return files_[other].layer == file.layer && plan_.may_link(file.path, files_[other].path) &&
               editor_of(file).attributes(files_[other].member) ==
                   editor_of(file).attributes(file.member);
      });
      if (!first) continue;
      editor_of(file).link(file.member, files_[*first].member);
      note_link(file.path, member_of(file).size, files_[*first].path, file.changes);
    }
  }

  std::vector<Tar>& tars_;
  const std::string root_;
  const bool is_input_;
  const Plan& plan_;
  const Context& context_;
  scan::FileTree tree_;
  std::vector<File> files_;
  std::map<std::string, std::size_t> by_name_;
  std::set<std::string> removed_;
};

}  // namespace

Buffer plain_tar(const Buffer& file, const Work& work) {
  const auto format = codec::stream_format(file.bytes());
  if (!format) return file;
  const ByteSource stream = codec::open_stream(*format, file.bytes());
  Buffer plain = Workspace::spool([&](MutableBytes out) {
    const std::size_t count = stream(out);
    work.will_decode(count);
    return count;
  });
  // An empty tar is only zeros.
  const scan::FileKind kind = scan::identify(plain.bytes(), "");
  if (kind != scan::FileKind::tar && kind != scan::FileKind::other)
    throw InputError("it is compressed, and no tar; unpack it, and slim what is in it");
  return plain;
}

Tar::Tar(const Buffer& file, const Work& work)
    : format(codec::stream_format(file.bytes())),
      editor(plain_tar(file, work), work.budget, format.has_value()) {}

Splice Tar::packed(int zstd_level, const Work& work) const {
  return format ? Splice(codec::encode_stream(*format, editor.finish(), zstd_level, work.pool))
                : editor.finish();
}

Buffer Tar::verify(const Buffer& file, const Work& work) const {
  Buffer plain = plain_tar(file, work);
  if (!editor.finish().equals(plain.bytes())) throw InputError("it reads back changed");
  editor.verify(archive::TarEditor(plain, work.budget, false));
  return plain;
}

std::vector<FileChange> slim_layers(std::vector<Tar>& tars, const std::string& archive,
                                    const std::string& label, const Context& context) {
  return LayerSlimmer(tars, archive, label, context).run();
}

}  // namespace gpuship::slim
