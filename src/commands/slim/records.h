#pragma once

#include <functional>
#include <map>
#include <string>

// The RECORD files of installed Python packages.
namespace gpuship::slim {

// The folder of installed packages that `path` is in, or else `path` itself or its folder. It holds
// all that slimming in place can change.
std::string installation_of(const std::string& path);

// Brings the RECORD files at or below `root` up to date with these files, each of which says
// whether it has just changed or gone. With `look_above`, also the one of the package that `root`
// is in. So that running again mends what a kill left, a row with a wrong size is put right too,
// and the row of an absent file goes if the file `would_be_removed`.
void revise_records(const std::string& root, bool look_above,
                    const std::map<std::string, bool>& files,
                    const std::function<bool(const std::string&)>& would_be_removed);

}  // namespace gpuship::slim
