#include "base/new_folder.h"

#include <ranges>

#include "base/attributes.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/temporary_name.h"
#include "base/tree.h"

namespace gpuship {

NewFolder::NewFolder(std::string path, std::string original)
    : path_(std::move(path)), original_(std::move(original)) {
  if (status_of(path_) && !(is_folder(path_) && list_names(path_, false).empty()))
    throw CommandError("{} is there already; name a new or an empty folder", path_);
  temporary_ = temporary_beside(path_);
  // Nobody else may look inside before each file has its own mode.
  if (!file_system::make_folder(temporary_, true))
    throw CommandError("cannot write {}: {}", path_, last_system_error());
  held_ = Descriptor(temporary_, Descriptor::Mode::hold);
  held_.hold();
}

NewFolder::~NewFolder() {
  file_system::remove_tree(temporary_);
}

std::string NewFolder::place_of(const std::string& original) const {
  return fmt::format("{}/{}", temporary_, std::string_view(original).substr(original_.size()));
}

void NewFolder::copy(const std::string& original) {
  const std::string place = place_of(original);
  const auto fail = [&] {
    return CommandError("cannot copy {}: {}", original, last_system_error());
  };
  const std::optional<FileStatus> status = own_status_of(original);
  if (!status) throw fail();
  if (status->kind == FileKind::folder) {
    if (!exists(place) && !file_system::make_folder(place, true)) throw fail();
    folders_.push_back(original);
    return;
  }
  if (status->names > 1) {
    const auto [first, is_first] = copied_.try_emplace(status->identity, place);
    if (!is_first) {
      make_hard_link(place, first->second);
      return;
    }
  }
  if (!file_system::copy(original, place)) throw fail();
}

void NewFolder::commit() {
  // The deepest first, since a folder may not let its owner write.
  for (const std::string& folder : std::views::reverse(folders_)) {
    pass_on_attributes(folder, place_of(folder));
    pass_on_times(folder, place_of(folder));
  }
  // An empty folder that the user made is as private as the user wants the result.
  pass_on_attributes(is_folder(path_) ? path_ : original_, temporary_);
  if (!file_system::rename(temporary_, path_))
    throw CommandError("cannot write {}: {}", path_, last_system_error());
}

}  // namespace gpuship
