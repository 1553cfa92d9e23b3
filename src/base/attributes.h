#pragma once

#include <string>

namespace gpuship {

// Gives `to` the owner, the mode and the extended attributes of `from`; ACLs and capabilities are
// among those. Where the owner or the group cannot be passed on, neither is the right to run as it.
// Returns the name of an attribute that could not be set, or nothing. Throws CommandError.
std::string pass_on_attributes(const std::string& from, const std::string& to);

// Whether one could be a hard link to the other, and no user lose or gain by it.
bool have_same_attributes(const std::string& one, const std::string& other);

// Python's cached bytecode is valid only while its source keeps its time.
void pass_on_times(const std::string& from, const std::string& to);

}  // namespace gpuship
