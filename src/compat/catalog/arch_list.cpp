#include "compat/catalog/arch_list.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "compat/catalog/dialects.h"
#include "compat/catalog/gpu_names.h"

namespace gpuship::catalog {
namespace {

constexpr std::array<std::string_view, 9> kDialects = {
    "torch", "torch-build", "vllm", "cmake", "nvcc", "cupy", "jax", "hip", "targets"};

// Takes "TORCH_CUDA_ARCH_LIST=" or "-DCMAKE_CUDA_ARCHITECTURES:STRING=" off the front.
std::optional<Dialect> take_variable(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, Dialect>, 11> kVariables = {{
      {"TORCH_CUDA_ARCH_LIST", Dialect::torch},
      {"CMAKE_CUDA_ARCHITECTURES", Dialect::cmake},
      {"CUDAARCHS", Dialect::cmake},
      {"CUPY_NVCC_GENERATE_CODE", Dialect::cupy},
      {"HERMETIC_CUDA_COMPUTE_CAPABILITIES", Dialect::jax},
      {"TF_CUDA_COMPUTE_CAPABILITIES", Dialect::jax},
      {"PYTORCH_ROCM_ARCH", Dialect::hip},
      {"GPU_TARGETS", Dialect::hip},
      {"AMDGPU_TARGETS", Dialect::hip},
      {"CMAKE_HIP_ARCHITECTURES", Dialect::hip},
      {"TF_ROCM_AMDGPU_TARGETS", Dialect::hip},
  }};
  std::string_view name = text.substr(0, text.find_first_of(":="));
  strip_prefix(name, "-D");
  for (const auto& [variable, dialect] : kVariables) {
    if (name != variable || !contains(text, "=")) continue;
    text = trim(text.substr(text.find('=') + 1));
    return dialect;
  }
  return std::nullopt;
}

std::optional<ArchList> try_dialect(Dialect dialect, std::string_view text) {
  try {
    return read_dialect(dialect, text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string reading_of(const ArchList& list) {
  std::vector<std::string> names;
  names.reserve(list.claims.size());
  for (const Claim& claim : list.claims) names.push_back(target_name(claim.kind, claim.target));
  return fmt::format("{} reads it as {}", name_of(list.dialect), join(names, " "));
}

// The dialect that the text most looks like, whose complaint is the one to show.
Dialect likeliest(std::string_view text) {
  if (contains(text, "gfx")) return Dialect::hip;
  if (text.starts_with('-')) return Dialect::nvcc;
  if (text.starts_with("arch=")) return Dialect::cupy;
  if (contains(text, "_")) return Dialect::targets;
  return contains(text, ".") || text.empty() || !is_digit(text.front()) ? Dialect::torch
                                                                        : Dialect::cmake;
}

ArchList read_any_dialect(std::string_view text) {
  const bool dotted = contains(text, ".");
  std::vector<ArchList> readings;
  for (const Dialect dialect : {Dialect::torch, Dialect::torch_build, Dialect::cmake, Dialect::nvcc,
                                Dialect::cupy, Dialect::hip, Dialect::targets, Dialect::jax}) {
    // A dotted list is PyTorch's far more often than not, even with the wrong separator.
    if (dialect == Dialect::jax && dotted && !contains(text, "_")) continue;
    if (auto list = try_dialect(dialect, text)) readings.push_back(std::move(*list));
  }
  if (readings.empty() && try_dialect(Dialect::jax, text)) {
    throw InputError(
        "TORCH_CUDA_ARCH_LIST takes semicolons or spaces, not commas. If this is JAX's or "
        "TensorFlow's list, set --dialect jax");
  }
  if (readings.empty()) return read_dialect(likeliest(text), text);
  for (const ArchList& other : readings) {
    if (other.claims != readings.front().claims)
      throw InputError("it is ambiguous: {}, and {}. Say which with --dialect",
                       reading_of(readings.front()), reading_of(other));
  }
  return readings.front();
}

// Nothing unless every word of `item` is a target.
std::vector<Target> spelled_targets(const std::string& item) {
  std::vector<Target> targets;
  for (const std::string_view word : split(item, " \t\r\n")) {
    const auto sm = parse_capability(word);
    if (!sm) return {};
    targets.push_back({*sm, suffix_of(word)});
  }
  return targets;
}

std::vector<Compilation> compilations_of(const ArchList& list) {
  if (list.keyword != ArchList::Keyword::none)
    throw CommandError(R"(what "all" and "all-major" build depends on nvcc; list the targets)");
  std::vector<Compilation> all;
  for (const Claim& claim : list.claims) {
    if (claim.kind == ImageKind::ptx) continue;
    const std::size_t before = all.size();
    std::ranges::copy_if(list.compilations, std::back_inserter(all),
                         [&](const Compilation& each) { return each.target == claim.target; });
    if (all.size() == before) all.push_back({claim.target.sm, claim.target});
  }
  return all;
}

std::vector<Compilation> targets_in(const std::string& list, const Catalog& catalog) {
  if (contains(list, "=")) return compilations_of(parse_arch_list(list, std::nullopt));
  std::vector<Compilation> all;
  for (const std::string& item : split_lists({list})) {
    const std::vector<Target> spelled = spelled_targets(item);
    for (const Target& target : spelled) all.push_back({target.sm, target});
    if (!spelled.empty()) continue;
    for (const Device& device : parse_gpus({item}, catalog))
      all.push_back({device.sm, {device.sm}});
  }
  return all;
}

}  // namespace

Variant suffix_of(std::string_view capability) {
  const std::string rest = lower_case(capability.substr(capability.find_last_of("0123456789") + 1));
  if (rest.starts_with('a')) return Variant::specific;
  return rest.starts_with('f') ? Variant::family : Variant::plain;
}

bool has_suffix(Version toolkit, const Target& target) {
  if (target.variant == Variant::specific) return target.sm >= 90 && toolkit >= Version{12, 0};
  return target.variant == Variant::plain || (target.sm >= 100 && toolkit >= Version{12, 9});
}

std::vector<Compilation> parse_targets(const std::vector<std::string>& lists,
                                       const Catalog& catalog) {
  std::vector<Compilation> all;
  for (const std::string& list : lists) {
    const std::vector<Compilation> listed = targets_in(list, catalog);
    if (listed.empty()) throw CommandError("\"{}\" names no target to link for", list);
    for (const Compilation& each : listed) {
      if (each.target.sm == 0)
        throw CommandError("\"{}\" has an AMD target; this is for NVIDIA's", list);
      all.push_back(each);
    }
  }
  return all;
}

std::string_view name_of(Dialect dialect) {
  return kDialects.at(static_cast<std::size_t>(dialect));
}

Dialect parse_dialect(std::string_view name) {
  std::string lower = replace_all(lower_case(trim(name)), "_", "-");
  if (lower == "pytorch") lower = "torch";
  if (lower == "tensorflow" || lower == "xla") lower = "jax";
  if (lower == "rocm") lower = "hip";
  const auto* found = std::ranges::find(kDialects, lower);
  if (found == kDialects.end())
    throw CommandError("unknown dialect \"{}\"; they are {}", name, fmt::join(kDialects, ", "));
  return static_cast<Dialect>(found - kDialects.begin());
}

ArchList parse_arch_list(std::string_view text, std::optional<Dialect> dialect) {
  std::string bare(text);
  std::erase_if(bare, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  std::string_view list = trim(bare);
  const std::optional<Dialect> named = take_variable(list);
  if (!dialect) dialect = named;
  try {
    if (contains(list, "\uFF1B") || contains(list, "\uFF0C"))
      throw InputError("it has a full-width separator, which no build system takes; type ; or ,");
    return dialect ? read_dialect(*dialect, list) : read_any_dialect(list);
  } catch (const InputError& error) {
    throw CommandError("the arch list \"{}\" cannot be read{}: {}", text,
                       dialect ? fmt::format(" as {}", name_of(*dialect)) : "", error.what());
  }
}

std::vector<Claim> claims_of(const ArchList& list, Version toolkit, const Catalog& catalog) {
  std::vector<Claim> claims = list.claims;
  if (list.keyword == ArchList::Keyword::none) return claims;
  unsigned newest_major = 0;
  for (const Capability& row : catalog.capabilities) {
    if (!row.built_by(toolkit)) continue;
    const bool starts_major = row.sm / 10 != newest_major / 10;
    if (starts_major) newest_major = row.sm;
    if (starts_major || list.keyword == ArchList::Keyword::all)
      claims.push_back({ImageKind::cubin, {row.sm}});
  }
  claims.push_back({ImageKind::ptx, {newest_major}});
  return claims;
}

}  // namespace gpuship::catalog
