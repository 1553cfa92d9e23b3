#pragma once

#include <string>

#include "commands/release_search.h"

namespace gpuship {

// For a POSIX shell. `host` may be null.
std::string install_command(const Candidate& best, const SearchResult& search, const Host* host);

}  // namespace gpuship
