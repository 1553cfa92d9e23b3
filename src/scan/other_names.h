#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "scan/contents.h"
#include "scan/file_tree.h"

// A scan reads a file once, however many links it has. But what needs a file, and where it finds
// its libraries, depends on the name that it is loaded by.
namespace gpuship::scan {

// The links of an archive or an image, whose paths start with `root`. `shown_as` gives the path
// that the scan has for an entry's origin.
std::vector<OtherName> other_names_in(
    const FileTree& tree, const std::string& root,
    const std::function<std::string(const std::string& origin)>& shown_as);

// Before packages are looked for: adds host files and texts under their other names.
// Throws InputError.
void try_other_names(Contents& contents);

// Those that an installer's cache has for the files of an installed package.
std::set<std::string_view> names_in_caches(const Contents& contents, const Owners& owners);

// At the end: makes a file of each name that a verdict can depend on, and takes back the others.
void settle_other_names(Contents& contents, std::vector<Package>& packages);

}  // namespace gpuship::scan
