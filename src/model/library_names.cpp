#include "model/library_names.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"

namespace gpuship {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Names stems, Names prefixes) {
  const std::string stem = library_stem(name);
  return std::ranges::count(stems, stem) > 0 ||
         std::ranges::any_of(prefixes,
                             [&](std::string_view start) { return stem.starts_with(start); });
}

}  // namespace

std::string library_stem(std::string_view name) {
  constexpr std::size_t kShortestHash = 6;
  const std::string lower = lower_case(name);
  std::string_view stem = std::string_view(lower).substr(0, lower.find('.'));
  strip_prefix(stem, "lib");
  const std::size_t hash = stem.rfind('-') + 1;
  if (hash > 0 && stem.size() - hash >= kShortestHash &&
      stem.find_first_not_of("0123456789abcdef", hash) == std::string_view::npos)
    stem = stem.substr(0, hash - 1);
  return std::string(stem);
}

NumberedName numbered_name(std::string_view name) {
  const std::string stem = library_stem(name);
  if (const std::size_t at = stem.rfind("64_"); at != std::string::npos && !contains(name, ".so"))
    return {stem.substr(0, at), stem.substr(at + 3)};
  const std::size_t at = name.find(".so.");
  const std::string_view version = at == std::string_view::npos ? "" : name.substr(at + 4);
  return {stem, std::string(version.substr(0, version.find('.')))};
}

bool is_system_library(std::string_view name) {
  return is_one_of(
      name,
      {"c",     "m",      "dl",     "rt",    "z",       "pthread",  "util",     "resolv", "nsl",
       "mvec",  "atomic", "gomp",   "gcc_s", "stdc++",  "kernel32", "advapi32", "user32", "shell32",
       "ole32", "ws2_32", "bcrypt", "ntdll", "shlwapi", "dbghelp",  "ucrtbase", "msvcrt"},
      {"ld-linux", "python3", "api-ms-", "vcruntime", "msvcp", "vcomp"});
}

bool is_driver_library(std::string_view name) {
  if (lower_case(name).ends_with(".dll"))
    return !name.starts_with("lib") && is_one_of(name, {"nvcuda", "nvml", "nvcuvid"}, {});
  // A Python extension such as nvml.cpython-311-x86_64-linux-gnu.so only calls the driver.
  return name.starts_with("lib") &&
         name.substr(std::min(name.find('.'), name.size())).starts_with(".so") &&
         is_one_of(name,
                   {"cuda", "nvidia-ml", "nvcuvid", "nvidia-encode", "nvidia-nvvm",
                    "nvidia-ptxjitcompiler"},
                   {});
}

bool is_hip_runtime(std::string_view name) {
  return is_one_of(name, {}, {"amdhip64"});
}

bool is_of_gpu_toolkit(std::string_view name) {
  return is_gpu_library(name) || is_hip_runtime(name) ||
         is_one_of(name, {},
                   {"cudart", "nvrtc", "nvjitlink", "cupti", "hiprtc", "c10_cuda", "c10_hip"});
}

bool is_gpu_library(std::string_view name) {
  return is_one_of(name, {},
                   {"cublas",    "cudnn",      "cufft",     "curand", "cusolver", "cusparse",
                    "cutensor",  "cudss",      "nccl",      "npp",    "nvjpeg",   "nvshmem",
                    "nvinfer",   "torch_cuda", "torch_hip", "magma",  "rocblas",  "hipblas",
                    "rocsolver", "rocsparse",  "rocrand",   "rocfft", "rccl",     "miopen"});
}

}  // namespace gpuship
