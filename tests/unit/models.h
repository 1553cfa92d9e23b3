#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "compat/catalog/gpu_names.h"
#include "model/inventory.h"

// Modules and GPUs written as text, for tests that need no bytes.
namespace gpuship::test {

inline const catalog::Catalog& tables() {
  static const catalog::Catalog catalog = catalog::load_catalog();
  return catalog;
}

inline Device gpu(const std::string& name) {
  return catalog::parse_gpus({name}, tables()).at(0);
}

// "sm_90a", "lto_80", "compute_80", or "compute_80@9.2" with its PTX ISA version.
inline Image image(std::string_view text) {
  Image result{.kind = ImageKind::cubin};
  if (text.starts_with("lto")) result.kind = ImageKind::lto;
  if (text.starts_with("compute")) {
    result.kind = ImageKind::ptx;
    result.ptx_isa = Version::parse(text.substr(text.find('@') + 1)).value_or(Version{9, 0});
    result.decoded_bytes = 5'000'000;
  }
  text = text.substr(0, text.find('@')).substr(text.find('_') + 1);
  if (strip_suffix(text, "a")) result.target.variant = Variant::specific;
  if (strip_suffix(text, "f")) result.target.variant = Variant::family;
  result.target.sm = static_cast<unsigned>(parse_number(text).value_or(0));
  return result;
}

inline Module module_of(std::string_view images) {
  Module module{.content = Content::kernels};
  for (const std::string_view text : split(images, " ")) module.images.push_back(image(text));
  return module;
}

}  // namespace gpuship::test
