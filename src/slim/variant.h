#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slim/options.h"

// What slimming means for a wheel that installers pick by its variant.json.
namespace gpuship::slim {

// With the later GPUs of their majors that would otherwise lose their code: no property can keep
// the wheel from being offered to those.
std::vector<Device> with_implied_gpus(std::vector<Device> gpus, const Inventory& inventory,
                                      const catalog::Catalog& catalog);

// For the wheel's binaries as they are afterwards. Nothing if it still holds. Throws InputError.
std::optional<std::string> narrowed_variant(std::string_view text, std::vector<Binary> binaries,
                                            const Context& context);

}  // namespace gpuship::slim
