#pragma once

#include "compat/container_image.h"
#include "findings/make.h"

namespace gpuship::findings {

Finding describe_image_problem(const compat::ImageProblem& problem, const Devices& gpus,
                               const catalog::Catalog& catalog);

}  // namespace gpuship::findings
