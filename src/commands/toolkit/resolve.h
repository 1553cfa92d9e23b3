#pragma once

#include <map>

#include "commands/toolkit/mirror.h"
#include "commands/toolkit/recipe.h"
#include "compat/catalog/catalog.h"

// From a request to the archives that meet it. All throw CommandError.
namespace gpuship::toolkit {

// Sorted, as "cudnn" or "cutensor=2.3.1".
std::vector<std::string> parse_products(const std::vector<std::string>& lists,
                                        const catalog::Catalog& catalog);

// The archives of the user's own files, sorted by name. `paths` gets each file under its SHA-256.
std::vector<Archive> describe_files(const std::vector<std::string>& files,
                                    std::map<std::string, std::string>& paths);

// With `own` archives, these take the place of CUDA's manifest.
Recipe resolve(const Request& request, const catalog::Platform& platform, std::vector<Archive> own,
               const Mirror& mirror, const catalog::Catalog& catalog);

}  // namespace gpuship::toolkit
