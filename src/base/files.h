#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/file_status.h"
#include "base/paths.h"
#include "base/thread_pool.h"

namespace gpuship {

struct FolderEntry {
  std::string path;
  std::string error;  // why it cannot be listed or followed; empty for a readable file
  bool dangling = false;
  std::uint64_t bytes = 0;  // where it was looked up
  std::vector<std::string> other_names;
};

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
bool exists(const std::string& path);
bool is_link(const std::string& path);
// A pipe or a FIFO, or "-" for standard input.
bool is_pipe(const std::string& path);

// Absolute, with no link in it; empty if nothing is there.
std::string real_path(const std::string& path);

// For the files of /sys and /proc, which cannot be mapped. Nothing if it cannot be read.
std::optional<std::string> read_system_file(const std::string& path);

// The paths of what is in `folder`, sorted. With `deep`, also of all below it, through no link.
std::vector<std::string> list_names(const std::string& folder, bool deep);

// The files that `pattern` matches, with * and ? in any of its names, sorted.
std::vector<std::string> expand_wildcards(const std::string& pattern);

// In a file or a folder, by its name. To list a file only once takes a system call.
enum class Interest : std::uint8_t { none, under_each_name, once };
using InterestIn = Interest (*)(std::string_view name);

// Every regular file below `folder`, sorted by path. Links are followed, and a file with several
// names appears once, under a name that is no symbolic link if it has one.
std::vector<FolderEntry> list_folder(const std::string& folder, InterestIn interest = nullptr,
                                     ThreadPool* pool = nullptr);

// These three do nothing if they may not.
void touch_file(const std::string& path);
// It spares a GrowingFile that a process holds.
void remove_unless_held(const std::string& path);
// With its parents. Only its owner can enter it.
void make_private_folder(const std::string& path);

// For a file whose name gpuship chose; base/outputs.h is for those that the user names. It writes a
// temporary file, reads it back and renames it, making folders as needed. A file that it replaces
// passes on its attributes, and its other names keep the old content. Throws CommandError.
void write_file(const std::string& path, Bytes content);

}  // namespace gpuship
