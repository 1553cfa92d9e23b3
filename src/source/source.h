#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/files.h"

// Where bytes come from. No code above this folder opens an input itself. All of it throws
// InputError.
namespace gpuship::source {

// A regular file.
Buffer read_file(const std::string& path);

// A file, a pipe, or standard input for "-", piece by piece, so that none of it stays in memory.
ByteSource open(const std::string& name);

// A file that a person saved, as UTF-8. It is refused past `most_bytes`.
std::string read_text(const std::string& name, std::uint64_t most_bytes);

// The files that a folder stands for; nothing if `name` is no folder.
std::optional<std::vector<FolderEntry>> files_in(const std::string& name,
                                                 InterestIn interest = nullptr,
                                                 ThreadPool* pool = nullptr);

// The inputs of one run, by the names that the user gave them. Safe to use from several threads.
class Inputs {
 public:
  // A pipe is refused past `most_bytes`.
  explicit Inputs(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // A pipe can be read only once, so it goes to a temporary file and is then as good as any other.
  Buffer read(const std::string& name);
  // For one that was fetched. Before any read.
  void add(const std::string& name, Buffer content) { fetched_[name] = std::move(content); }

 private:
  std::uint64_t most_bytes_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Buffer>> pipes_;
  std::map<std::string, Buffer> fetched_;
};

}  // namespace gpuship::source
