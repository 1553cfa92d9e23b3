#pragma once

#include <string>

#include "base/buffer.h"

// For building a folder that is not in use yet. All throw CommandError.
namespace gpuship {

// Where `path` leads through all links, even if nothing is there.
std::string resolved_path(const std::string& path);

void make_parents(const std::string& path);
// These replace a file that is there.
void write_stream(const std::string& path, const ByteSource& source, bool executable);
void make_link(const std::string& path, const std::string& target);
void make_hard_link(const std::string& path, const std::string& target);

void remove_tree(const std::string& path);
// Puts `fresh` in the place of `folder` in one step, and then removes the old content.
void replace_folder(const std::string& folder, const std::string& fresh);

}  // namespace gpuship
