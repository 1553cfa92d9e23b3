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

// "libattention_sm90.so", "libconv_gfx942.so".
bool names_a_target(std::string_view name, const catalog::Catalog& catalog);

// CUB puts one into every module that includes it, to ask for the PTX version.
bool is_probe_kernel(std::string_view symbol);

// AMD's matrix instructions, which only some generations have.
bool names_matrix_instructions(std::string_view kernel);

}  // namespace gpuship::compat
