#include "source/source.h"

#include "base/error.h"
#include "base/input_stream.h"
#include "base/text.h"
#include "base/unicode.h"

namespace gpuship::source {
namespace {

Buffer read_pipe(const std::string& name, std::uint64_t most_bytes) {
  const ByteSource pipe = open_stream(name);
  std::uint64_t size = 0;
  return Workspace::spool([&](MutableBytes out) {
    const std::size_t count = pipe(out);
    size += count;
    if (size > most_bytes) throw InputError("is over the limit of {}", human_bytes(most_bytes));
    return count;
  });
}

}  // namespace

Buffer read_file(const std::string& path) {
  return map_file(path);
}

ByteSource open(const std::string& name) {
  return open_stream(name);
}

std::string read_text(const std::string& name, std::uint64_t most_bytes) {
  const Buffer file = Inputs(most_bytes).read(name);
  if (file.bytes().size() > most_bytes)
    throw InputError("is over the limit of {} MiB", most_bytes / kMiB);
  return decode_saved_text(file.bytes());
}

std::optional<std::vector<FolderEntry>> files_in(const std::string& name, InterestIn interest,
                                                 ThreadPool* pool) {
  if (!is_folder(name)) return std::nullopt;
  return list_folder(name, interest, pool);
}

Buffer Inputs::read(const std::string& name) {
  if (const auto found = fetched_.find(name); found != fetched_.end()) return found->second;
  if (!is_pipe(name)) return read_file(name);
  std::unique_lock lock(mutex_);
  std::shared_future<Buffer>& kept = pipes_[name];
  // This keeps a failure too, which a second try would take for an empty pipe.
  if (!kept.valid()) kept = std::async(std::launch::deferred, read_pipe, name, most_bytes_);
  const std::shared_future<Buffer> content = kept;
  lock.unlock();
  return content.get();
}

}  // namespace gpuship::source
