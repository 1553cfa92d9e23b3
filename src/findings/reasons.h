#pragma once

#include <string>

#include "compat/judgement.h"

// The words for the engine's causes.
namespace gpuship::findings {

// Each is a clause for the middle of a sentence, and empty where there is nothing to say.
std::string describe(const compat::Obstacle& obstacle);
std::string describe(const compat::Need& need);
std::string describe(const compat::Cause& cause);
std::string describe(const compat::RoleEvidence& evidence);

std::string reason_of(const compat::Judgement& judgement);
// Why no older driver will do.
std::string need_of(const compat::Judgement& judgement);

// "580.65.06", "JetPack 7.0", "ROCm 6.4"; "-" if nothing loads, and "?" if we cannot tell.
std::string software_text(const std::optional<compat::Minimum>& minimum);
std::string describe_rise(const compat::Minimum& before, const compat::Minimum& after);

}  // namespace gpuship::findings
