#pragma once

#include <functional>
#include <map>
#include <string>

// The lists that installers keep of the files in a folder.
namespace gpuship::slim {

// The folder of installed packages that `path` is in, or else `path` itself or its folder. It holds
// all that slimming in place can change.
std::string installation_of(const std::string& path);

enum class Fate : std::uint8_t { kept, changed, removed };

// Brings the lists at or below `root` up to date with these files. With `look_above`, also those of
// the environment that `root` is in. So that running again mends what a kill left, an entry with a
// wrong size is put right too, and that of an absent file goes if the file `would_be_removed`.
void revise_records(const std::string& root, bool look_above,
                    const std::map<std::string, Fate>& files,
                    const std::function<bool(const std::string&)>& would_be_removed);

}  // namespace gpuship::slim
