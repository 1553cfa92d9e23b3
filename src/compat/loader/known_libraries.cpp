#include "compat/loader/known_libraries.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"

namespace gpuship::loader {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Names stems, Names prefixes) {
  const std::string stem = stem_of(name);
  return std::ranges::count(stems, stem) > 0 ||
         std::ranges::any_of(prefixes,
                             [&](std::string_view start) { return stem.starts_with(start); });
}

}  // namespace

std::string stem_of(std::string_view name) {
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

const catalog::VendorFile* vendor_file(std::string_view name, const catalog::Catalog& catalog) {
  if (!name.starts_with("lib") && !lower_case(name).ends_with(".dll")) return nullptr;
  const std::string whole = stem_of(name);
  std::string_view stem = std::string_view(whole).substr(0, whole.find("64_"));
  strip_suffix(stem, "_static");
  const auto found = std::ranges::find_if(catalog.vendor_files, [&](const auto& row) {
    return std::ranges::any_of(row.files,
                               [&](const std::string& files) { return matches_glob(files, stem); });
  });
  return found == catalog.vendor_files.end() ? nullptr : &*found;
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

bool is_gpu_library(std::string_view name) {
  return is_one_of(name, {},
                   {"cublas",    "cudnn",      "cufft",     "curand", "cusolver", "cusparse",
                    "cutensor",  "cudss",      "nccl",      "npp",    "nvjpeg",   "nvshmem",
                    "nvinfer",   "torch_cuda", "torch_hip", "magma",  "rocblas",  "hipblas",
                    "rocsolver", "rocsparse",  "rocrand",   "rocfft", "rccl",     "miopen"});
}

}  // namespace gpuship::loader
