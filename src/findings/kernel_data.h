#pragma once

#include "compat/evaluate.h"
#include "findings/make.h"

namespace gpuship::findings {

Finding describe_missing(const compat::MissingData& missing, const Devices& gpus,
                         const catalog::Catalog& catalog);

}  // namespace gpuship::findings
