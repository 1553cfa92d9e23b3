#pragma once

#include <vector>

#include "compat/container_image.h"
#include "compat/environment.h"

// The verdict engine. It takes four steps, each a function of the one before: facts.h, roles.h,
// gap_rules.h and verdict.h. Its answers are typed, and src/findings puts them into words.
namespace gpuship::compat {

// A ROCm library's folder of kernels that has none for the GPU.
struct MissingData {
  const DataSet* set = nullptr;
  bool required = false;

  auto operator<=>(const MissingData&) const = default;
};

// An input on one machine: the answer, and all that findings are made of.
struct Evaluation {
  Result result;
  Decision of_code;  // had no container image a say, and had all been read
  std::vector<FileEvaluation> files;
  std::vector<PackageEvaluation> packages;  // worst first
  std::vector<MissingData> missing_data;
  std::vector<ImageProblem> image_problems;
};

// The result points into `input`.
Evaluation evaluate(const Input& input, const Machine& machine, const catalog::Catalog& catalog);

// Without any results.
Verdicts summarise(const Input& input);

// On the device code alone, or with the host CPU too. With no GPUs, on every generation.
Verdicts verdicts(const Inventory& inventory, const std::vector<Device>& gpus, bool device_only,
                  const catalog::Catalog& catalog);

}  // namespace gpuship::compat
