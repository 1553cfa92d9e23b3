#include "slim/package.h"

#include <algorithm>

#include "base/error.h"
#include "scan/identify.h"

namespace gpuship::slim {

std::optional<Buffer> slim_file(const std::string& path, const Buffer& file, const Store& store,
                                std::vector<FileChange>& changes, const Context& context) {
  using scan::FileKind;
  const FileKind kind = scan::identify(file.bytes(), "");
  const bool is_tar = kind == FileKind::tar || kind == FileKind::compressed;
  const bool is_of_system = kind == FileKind::cpio || kind == FileKind::rpm ||
                            file.bytes().starts_with("!<arch>\ndebian-binary");
  if (kind != FileKind::zip && !is_tar && !is_of_system)
    return slim_library(file, store, changes.emplace_back(FileChange{path}), context);
  Outcome outcome;
  try {
    if (is_of_system)
      throw InputError("such packages are not rewritten; slim the installed files with --in-place");
    std::optional<Buffer> stored = is_tar ? slim_tar(path, file, store, outcome, context)
                                          : slim_zip(path, file.bytes(), store, outcome, context);
    std::ranges::move(outcome.changes, std::back_inserter(changes));
    return stored;
  } catch (const InputError& error) {
    changes.push_back(FileChange::left(
        path, file.bytes().size(),
        fmt::format("{}{}", outcome.is_checking ? "the result failed its check: " : "",
                    error.what())));
    changes.back().failed_check = outcome.is_checking;
    return std::nullopt;
  }
}

}  // namespace gpuship::slim
