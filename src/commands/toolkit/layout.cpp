#include "commands/toolkit/layout.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::toolkit {
namespace {

// Takes the first part off the path, and returns it.
std::string_view pop_folder(std::string_view& path) {
  const std::string_view first = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(path.size(), first.size() + 1));
  return first;
}

bool is_variant(std::string_view folder) {
  return DottedVersion::parse(folder).has_value();
}

// The path within a toolkit, as NVIDIA's own installation has it.
std::optional<std::string> in_deb(std::string_view name, const Layout& layout) {
  if (name.starts_with("usr/share/doc/") && name.ends_with("/copyright")) return "LICENSE";
  if (!strip_prefix(name, "usr/local/cuda")) return std::nullopt;
  std::string_view suffix = pop_folder(name);
  const auto release = strip_prefix(suffix, "-") ? Version::parse(suffix) : std::nullopt;
  if (release && *release != layout.cuda)
    throw InputError("it is of CUDA {}, not {}", release->text(), layout.cuda.text());
  const std::string own =
      layout.platform.host == "aarch64" ? "targets/sbsa-linux/" : "targets/x86_64-linux/";
  strip_prefix(name, own);
  return std::string(name);
}

// cuda_nvcc/nvcc/bin/nvcc.exe, cuda_nvrtc/nvrtc_dev/include/nvrtc.h,
// libnvvm/nvvm/nvvm/bin/cicc.exe.
std::optional<std::string> in_installer(std::string_view name, const Layout& layout,
                                        std::string& component) {
  component = lower_case(pop_folder(name));
  if (std::ranges::count(layout.from_installer, component) == 0) return std::nullopt;
  const bool license = lower_case(base_name(name)).starts_with("license");
  pop_folder(name);
  if (!contains(name, "/")) return license ? std::optional<std::string>("LICENSE") : std::nullopt;
  if (component != "libnvvm") return std::string(name);
  while (strip_prefix(name, "nvvm/")) {
  }
  return "nvvm/" + std::string(name);
}

std::optional<std::string> in_library_folder(std::string_view rest, const Layout& layout) {
  std::string_view inner = rest;
  const std::string_view first = pop_folder(inner);
  if (!inner.empty() && !layout.library_variant.empty() && is_variant(first)) {
    if (first != layout.library_variant) return std::nullopt;
    rest = inner;
  }
  if (rest.empty()) return "lib";
  // A Windows linker looks only in the folder of its CPU.
  return fmt::format("{}/{}", contains(rest, "/") ? "lib" : layout.platform.library_folder, rest);
}

}  // namespace

std::string confined(std::string_view name) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(name, "/\\")) {
    if (part != ".") parts.emplace_back(part);
  }
  const bool absolute =
      name.starts_with('/') || name.starts_with('\\') || (name.size() > 1 && name[1] == ':');
  if (absolute || std::ranges::count(parts, "..") > 0 || std::ranges::count(name, '\0') > 0)
    throw InputError("the member \"{}\" would leave the toolkit's folder", name);
  return join(parts, "/");
}

std::string library_variant_in(const std::vector<std::string>& names, Version cuda) {
  std::set<std::string, std::less<>> variants;
  for (std::string_view name : names) {
    pop_folder(name);
    if (!strip_prefix(name, "lib/")) continue;
    const std::string_view folder = pop_folder(name);
    if (!name.empty() && is_variant(folder)) variants.emplace(folder);
  }
  if (variants.empty()) return "";
  for (const std::string& each : {cuda.text(), std::to_string(cuda.major)}) {
    if (variants.contains(each)) return each;
  }
  throw InputError("it has libraries for CUDA {}, and none for {}",
                   in_words({variants.begin(), variants.end()}), cuda.text());
}

std::optional<std::string> Layout::place_of(std::string_view name) const {
  std::string owner = component;
  std::optional<std::string> inner;
  if (packaging == Packaging::deb) {
    inner = in_deb(name, *this);
  } else if (packaging == Packaging::installer) {
    inner = in_installer(name, *this, owner);
  } else {
    pop_folder(name);
    inner = name;
  }
  if (!inner || inner->empty()) return std::nullopt;
  std::string_view rest = *inner;
  const std::string_view top = pop_folder(rest);
  if (top == "lib" || top == "lib64") return in_library_folder(rest, *this);
  // Every component has its own LICENSE.
  const bool is_document = rest.empty() && (top.front() < 'a' || contains(top, "."));
  return is_document ? fmt::format("licenses/{}/{}", owner, top) : inner;
}

}  // namespace gpuship::toolkit
