#include "formats/amd/data_layout.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::amd {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// From "gfx" to the next punctuation: gfx90a in "Kernels.so-000-gfx90a-xnack-.hsaco".
Target target_in(std::string_view name) {
  const std::size_t start = name.rfind("gfx");
  if (start == kNowhere) return {};
  name.remove_prefix(start);
  const auto length = std::ranges::find_if_not(name, is_alphanumeric) - name.begin();
  Target target{.chip = std::string(name.substr(0, length))};
  if (contains(name, "xnack+")) target.xnack = Feature::on;
  if (contains(name, "xnack-")) target.xnack = Feature::off;
  if (contains(name, "-generic")) target.chip = name.substr(0, name.find("-generic") + 8);
  return target;
}

std::optional<DataFile> tensile_file(std::string_view path, std::string_view name) {
  const bool code = name.ends_with(".co") || name.ends_with(".hsaco");
  const bool catalog = name.ends_with(".dat") || name.ends_with(".dat.zlib") ||
                       name.ends_with(".dat.gz") || name.ends_with(".yaml");
  const bool index =
      catalog && (name.starts_with("TensileLibrary_lazy_gfx") ||
                  name.starts_with("TensileLibrary_gfx") || name.starts_with("TensileLibrary."));
  if (!index && !(code && (name.starts_with("TensileLibrary") || name.starts_with("Kernels.so-") ||
                           name.starts_with("extop_") || name.starts_with("hipblaslt")))) {
    return std::nullopt;
  }
  const std::size_t end = path.rfind("library/");
  if (end == kNowhere) return std::nullopt;
  std::string_view above = path.substr(0, end);
  strip_suffix(above, "/");
  // Debian puts the version between: rocblas/5.5.1/library.
  if (is_digit(base_name(above).empty() ? ' ' : base_name(above).front()))
    above = above.substr(0, above.rfind('/'));
  const std::string owner = lower_case(base_name(above));
  if (owner == "hipsparselt") return std::nullopt;
  return DataFile{owner == "hipblaslt" ? DataLibrary::hipblaslt : DataLibrary::rocblas,
                  std::string(path.substr(0, end + 7)), index, target_in(name)};
}

// The count of compute units follows the chip: gfx906_60, and above 64 in hex, as in gfx90a6e.
std::optional<DataFile> miopen_file(std::string_view path, std::string_view name) {
  static const RE2 database(
      R"((gfx(?:1\d\d|9\d|8\d)[0-9a-f])(?:_\d+|[0-9a-f]{2,3})?(?:\.HIP|\.OpenCL)?\.(?:k?db|f?db\.txt))");
  std::string chip;
  if (!name.starts_with("gfx") || !RE2::FullMatch(std::string(name), database, &chip))
    return std::nullopt;
  DataFile file{DataLibrary::miopen,
                std::string(path.substr(0, path.size() - std::min(path.size(), name.size() + 1))),
                false,
                {.chip = chip}};
  if (!lower_case(file.folder).ends_with("miopen/db") && !needs_library_beside(file))
    return std::nullopt;
  return file;
}

std::optional<DataFile> aotriton_file(std::string_view path) {
  constexpr std::string_view kFolder = "aotriton.images";
  const std::size_t at = path.rfind("aotriton.images/amd-gfx");
  if (at == kNowhere) return std::nullopt;
  const std::string_view pack = path.substr(at + kFolder.size() + 1);
  return DataFile{DataLibrary::aotriton, std::string(path.substr(0, at + kFolder.size())), false,
                  target_in(pack.substr(0, pack.find('/')))};
}

}  // namespace

std::optional<DataFile> data_file(std::string_view path) {
  const std::string_view name = base_name(path);
  if (auto file = tensile_file(path, name)) return file;
  if (auto file = miopen_file(path, name)) return file;
  return aotriton_file(path);
}

std::string tensile_chip(std::string_view path) {
  static const RE2 named(
      R"((?:Tensile(?:Lite)?Library_|Kernels\.so-).*\.(?:co|hsaco|yaml|dat(?:\.zlib|\.gz)?))");
  const std::string_view name = base_name(path);
  return contains(path, "library/") && RE2::FullMatch(name, named) ? target_in(name).chip : "";
}

bool needs_library_beside(const DataFile& file) {
  return file.library == DataLibrary::miopen && base_name(file.folder) == "bin";
}

bool is_miopen_library(std::string_view path) {
  return lower_case(base_name(path)) == "miopen.dll";
}

std::string_view name_of(DataLibrary library) {
  constexpr std::array kNames = {"rocBLAS", "hipBLASLt", "MIOpen", "AOTriton"};
  return kNames.at(static_cast<std::size_t>(library));
}

}  // namespace gpuship::amd
