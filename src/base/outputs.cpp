#include "base/outputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/file_system.h"
#include "base/tree.h"

namespace gpuship {
namespace {

[[noreturn]] void fail(const std::string& path) {
  throw CommandError("cannot write {}: {}", path, last_system_error());
}

}  // namespace

bool is_standard_output(const std::string& path) {
  const auto status = status_of(path);
  const auto own = Descriptor::standard_output().status();
  return status && own && status->identity == own->identity;
}

Destination::Destination(std::string named) : named_(std::move(named)) {
  if (named_.empty()) throw CommandError("the name of an output is empty");
  // /dev/stdout can lead to a pipe, which has no path.
  path_ = status_of(named_) && !is_file(named_) ? named_ : resolved_path(named_);
  const std::optional<FileStatus> status = status_of(path_);
  if (!status) return;
  if (status->kind == FileKind::folder)
    throw CommandError("cannot write {}: it is a folder", named_);
  if (status->kind == FileKind::disk ||
      (status->kind == FileKind::socket && !is_standard_output(path_)))
    throw CommandError("cannot write {}: it is a disk or a socket", named_);
  kind_ = status->kind == FileKind::file ? Kind::file : Kind::stream;
  if (is_standard_output(path_)) kind_ = Kind::standard_output;
}

std::unique_ptr<NewFile> Destination::stage(const Splice& content) const {
  if (kind_ <= Kind::file) return std::make_unique<NewFile>(path_, content);
  return std::make_unique<NewFile>(path_in(file_system::temporary_folder(), "gpuship"), content);
}

void Destination::commit(NewFile& staged) const {
  if (kind_ <= Kind::file) {
    staged.commit(is_taken());
  } else {
    write_through(staged.read_back().bytes());
  }
}

void Destination::write(Bytes content) const {
  const std::unique_ptr<NewFile> staged = stage(Splice(content));
  if (staged->read_back().bytes().text() != content.text())
    throw CommandError("cannot write {}: it reads back changed", named_);
  // A rename would part it from its other names.
  if (is_taken() && status_of(path_).value_or(FileStatus()).names > 1) {
    write_through(content);
    return;
  }
  if (is_taken()) staged->take_attributes_of(path_);
  commit(*staged);
}

void Destination::write_through(Bytes content) const {
  const Descriptor file = kind_ == Kind::standard_output
                              ? Descriptor::standard_output()
                              : Descriptor(path_, Descriptor::Mode::write);
  if (!file.valid() && is_pipe(path_))
    throw CommandError("cannot write {}: nothing reads from it", named_);
  // Room first, so that a full disk leaves the old content whole.
  if (!file.valid() || (is_taken() && !file.reserve(content.size())) || !file.write(content) ||
      (is_taken() && !file.resize(content.size())))
    fail(named_);
}

Outputs::Outputs(std::vector<std::string> inputs, Reads reads)
    : inputs_(std::move(inputs)), reads_(std::move(reads)) {}

bool Outputs::is_input(const std::string& path) const {
  const FileIdentity identity = status_of(path).value_or(FileStatus()).identity;
  if (std::ranges::any_of(inputs_, [&](const std::string& input) {
        const auto status = input == "-" ? Descriptor::standard_input().status() : status_of(input);
        return status && status->identity == identity;
      }))
    return true;
  if (std::ranges::none_of(inputs_, is_folder) || (reads_ && !reads_(path))) return false;
  std::call_once(listed_, [&] {
    for (const std::string& input : inputs_) {
      if (!is_folder(input)) continue;
      for (const FolderEntry& entry : list_folder(input))
        in_folders_.insert(status_of(entry.path).value_or(FileStatus()).identity);
    }
  });
  return in_folders_.contains(identity);
}

Destination Outputs::file(const std::string& path) const {
  Destination destination(path);
  if (is_file(destination.path()) && is_input(destination.path()))
    throw CommandError("{} is an input, and would be overwritten", path);
  return destination;
}

std::string Outputs::folder(const std::string& path) const {
  std::string real = resolved_path(path);
  for (const std::string& input : inputs_) {
    if (is_within(real, real_path(input)))
      throw CommandError("{} is the input, or is inside it", path);
  }
  return real;
}

}  // namespace gpuship
