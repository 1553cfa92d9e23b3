#pragma once

#include <cstdint>
#include <string>

// The hidden names that outputs have until they are whole.
namespace gpuship {

std::uint64_t random_number();

// In the folder of `path`, which is made if need be. Throws CommandError.
std::string temporary_beside(const std::string& path);

// Removes those in `folder` that a killed run left behind, which nobody holds, and with `deep`
// those below it too.
void remove_abandoned_temporaries(const std::string& folder, bool deep);

}  // namespace gpuship
