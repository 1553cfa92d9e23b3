#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/splice.h"
#include "formats/archive/member.h"

namespace gpuship::archive {

// Changes a plain tar where it lies, so that every owner, time and attribute keeps its very bytes,
// whichever tool wrote them. All of it throws InputError.
class TarEditor {
 public:
  // `checked` is as for TarReader.
  TarEditor(Buffer tar, Budget& budget, bool checked);

  const std::vector<Member>& members() const { return members_; }
  // As it is by now. Only for a file that is not sparse.
  Buffer content(std::size_t index) const;
  // Two members can be one file only if this is the same.
  std::string attributes(std::size_t index) const;

  void replace(std::size_t index, Buffer content);
  void remove(std::size_t index) { edits_[index] = {.removed = true}; }
  // Makes it a hard link to an earlier member.
  void link(std::size_t index, std::size_t first) { edits_[index] = {.first = first}; }

  bool has_changes() const { return !edits_.empty(); }
  Splice finish() const;
  // That `tar` has the members which it should have now.
  void verify(const TarEditor& tar) const;

 private:
  struct Place {
    std::uint64_t start = 0;  // of its first header
    std::uint64_t data = 0;
    std::uint64_t end = 0;
  };
  struct Edit {
    std::optional<Buffer> content;
    std::optional<std::size_t> first;
    bool removed = false;
  };

  std::string headers(std::size_t index) const;
  Splice edited(std::size_t index, const Edit& edit) const;

  Buffer tar_;
  std::vector<Member> members_;
  std::vector<Place> places_;
  std::map<std::size_t, Edit> edits_;
};

// Of files that anyone may read, with no owner and no time.
Splice write_tar(const std::map<std::string, Buffer>& files);

}  // namespace gpuship::archive
