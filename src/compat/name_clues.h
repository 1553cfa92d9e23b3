#pragma once

#include <string>
#include <string_view>

#include "compat/catalog/catalog.h"

// What kernel and file names give away about the GPUs that they are meant for.
namespace gpuship::compat {

// The newest capability that a name mentions ("Sm90", "sm_80", "ampere"), or 0.
unsigned named_capability(std::string_view name, const catalog::Catalog& catalog);

// The name with its architecture words blanked: gemm_sm80 and gemm_sm90 come out the same.
std::string without_architecture(std::string_view name, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
