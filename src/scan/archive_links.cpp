#include "scan/archive_links.h"

#include "base/nested_path.h"
#include "scan/file_tree.h"
#include "scan/identify.h"
#include "scan/other_names.h"

namespace gpuship::scan {

void add_links(const std::string& archive, const std::string& root, bool may_leave,
               const std::vector<archive::Member>& members, Contents& contents) {
  if (std::ranges::all_of(members, &std::string::empty, &archive::Member::link)) return;
  FileTree tree;
  tree.apply(members);
  std::ranges::move(other_names_in(tree, root, std::identity()),
                    std::back_inserter(contents.other_names));
  // The index marks a conda package of the older form.
  if (may_leave || tree.entries().contains("info/index.json")) return;
  for (const archive::Member& member : members) {
    if (!member.link.empty() && named_like_code(member.name) && !tree.resolve(member.name))
      contents.remarks.push_back({Remark::Kind::dangling_link,
                                  NestedPath::of_member(archive, rooted(member.name)),
                                  "is a link to a file that is not there"});
  }
}

}  // namespace gpuship::scan
