#include "base/scratch_folder.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/files.h"
#include "base/temporary_name.h"

namespace gpuship {

ScratchFolder::ScratchFolder() {
  const std::string parent = file_system::absolute_path(file_system::temporary_folder());
  path_ = path_in(parent, fmt::format("gpuship-{:x}", random_number()));
  if (!file_system::make_folder(path_, true)) {
    throw CommandError("cannot make a folder in {}: {}; {} names the place", parent,
                       last_system_error(), file_system::kTemporaryVariable);
  }
}

ScratchFolder::~ScratchFolder() {
  file_system::remove_tree(path_);
}

std::string ScratchFolder::new_name(std::string_view suffix) const {
  return fmt::format("{}/{}{}", path_, names_++, suffix);
}

}  // namespace gpuship
