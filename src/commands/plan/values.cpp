#include "commands/plan/values.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/source_text.h"
#include "base/text.h"

namespace gpuship::plan {
namespace {

using Words = std::vector<std::string>;

// Dialects differ in whether a target with its PTX is one item or two.
Words items_for(std::string_view dialect, const Target& target, bool ptx) {
  const std::string number = replace_all(sm_name(target), "sm_", "");
  const std::string suffix = number.substr(std::to_string(target.sm).size());
  if (dialect == "torch") return {capability_text(target.sm) + suffix + (ptx ? "+PTX" : "")};
  if (dialect == "cmake") return {number + (ptx ? "" : "-real")};
  if (dialect == "jax") return {(ptx ? "compute_" : "sm_") + number};
  const std::string_view flag = dialect == "nvcc" ? "-gencode=" : "";
  Words items = {fmt::format("{0}arch=compute_{1},code=sm_{1}", flag, number)};
  if (ptx) items.push_back(fmt::format("{0}arch=compute_{1},code=compute_{1}", flag, number));
  return items;
}

}  // namespace

std::optional<std::string> value_for(std::string_view dialect, const Plan& plan) {
  const bool amd = plan.options.toolkit.vendor == Vendor::amd;
  if (amd ? dialect == "nvcc" || dialect == "cupy" : dialect.starts_with("hip"))
    return std::nullopt;
  if (dialect == "jax" && std::ranges::count(plan.targets, Variant::family, &Target::variant) > 0)
    return std::nullopt;
  Words items;
  for (const Target& target : plan.targets) {
    const Words more = amd ? Words{(dialect == "hipcc" ? "--offload-arch=" : "") + target.chip}
                           : items_for(dialect, target, plan.ptx == target);
    items.insert(items.end(), more.begin(), more.end());
  }
  if (!dialect.ends_with("cc")) return join(items, dialect == "jax" ? "," : ";");
  if (!plan.compress_flag.empty()) items.push_back(plan.compress_flag);
  return join(items, " ");
}

Variables variables_of(const Plan& plan, const std::vector<LibraryPlan>& libraries) {
  const bool amd = plan.options.toolkit.vendor == Vendor::amd;
  Variables variables = amd ? Variables{{"PYTORCH_ROCM_ARCH", "torch"},
                                        {"GPU_TARGETS", "cmake"},
                                        {"TF_ROCM_AMDGPU_TARGETS", "jax"}}
                            : Variables{{"TORCH_CUDA_ARCH_LIST", "torch"},
                                        {"CUDAARCHS", "cmake"},
                                        {"CUPY_NVCC_GENERATE_CODE", "cupy"},
                                        {"HERMETIC_CUDA_COMPUTE_CAPABILITIES", "jax"}};
  for (auto& [name, value] : variables) value = value_for(value, plan).value_or("");
  std::erase_if(variables, [](const auto& each) { return each.second.empty(); });
  if (!plan.compress_flag.empty())
    variables.emplace_back(amd ? "HIPCC_COMPILE_FLAGS_APPEND" : "NVCC_APPEND_FLAGS",
                           plan.compress_flag);
  for (const LibraryPlan& library : libraries)
    variables.emplace_back("GPUSHIP_WITH_" + macro_name(library.name),
                           library.is_usable() ? "1" : "0");
  return variables;
}

}  // namespace gpuship::plan
