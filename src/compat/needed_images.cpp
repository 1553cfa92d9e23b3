#include "compat/needed_images.h"

#include <algorithm>
#include <set>

#include "compat/select.h"

namespace gpuship::compat {
namespace {

// What a binary's other modules mean for one of them, on one GPU.
struct Surroundings {
  bool linked_code_loads = false;  // so the driver never looks at the inputs of the device links
  bool has_prelinks = false;
  bool host_picked_loads = false;
  bool any_loads = false;
};

Surroundings surroundings_of(const Binary& binary, const Device& gpu) {
  Surroundings around;
  bool any_link = false;
  bool all_load = true;
  for (const Module& module : binary.modules) {
    if (module.vendor != gpu.vendor) continue;
    const Load load = select(module, gpu).load;
    any_link = any_link || module.role == Role::linked;
    all_load = all_load && (module.role != Role::linked || load == Load::native);
    around.has_prelinks = around.has_prelinks || module.role == Role::prelink;
    around.any_loads = around.any_loads || loads(load);
    around.host_picked_loads =
        around.host_picked_loads || (module.role == Role::host_picked && load != Load::missing);
  }
  // An object can still go into another device link.
  around.linked_code_loads = any_link && all_load && binary.format != FileFormat::object;
  around.has_prelinks = around.has_prelinks || binary.format == FileFormat::object;
  return around;
}

bool is_needed(const Image& image, const Module& module, const Selection& selection,
               const Surroundings& around, const Device& gpu) {
  if (selection.load == Load::unknown) return true;
  const bool fits = compat::fits(image, gpu);
  // Host code may hand any of these to the driver or to a compiler.
  if (module.role == Role::host_picked) {
    // Unless it is one GPU's part of a library that serves this one too, it shows a gap.
    return fits ||
           !(around.host_picked_loads || (around.any_loads && has_one_architecture(module)));
  }
  if (module.role == Role::prelink && around.linked_code_loads) return false;
  // The driver starts its own link from this module.
  if (module.role == Role::linked && selection.image == nullptr) return around.has_prelinks;
  if (selection.image == nullptr || &image == selection.image) return fits;
  // The GPU's mode may be unknown, and nvlink chooses by rules of its own.
  if (gpu.vendor == Vendor::amd) return fits && image.target.chip == selection.image->target.chip;
  return module.role == Role::prelink && fits &&
         (image.kind == ImageKind::lto ||
          (image.kind == selection.image->kind && image.target.sm == selection.image->target.sm));
}

// A --concat pack stays or goes as a whole.
void keep_whole_packs(const Module& module, std::vector<bool>& kept) {
  if (module.vendor != Vendor::nvidia) return;
  std::set<std::uint64_t> packs;
  for (std::size_t each = 0; each < module.images.size(); ++each) {
    if (kept[each] && module.images[each].payload.packed_at)
      packs.insert(module.images[each].payload.offset);
  }
  for (std::size_t each = 0; each < module.images.size(); ++each) {
    if (packs.contains(module.images[each].payload.offset)) kept[each] = true;
  }
}

}  // namespace

std::vector<std::vector<bool>> images_to_keep(const Binary& binary, const Keeping& options) {
  std::vector<std::vector<bool>> kept;
  for (const Module& module : binary.modules) {
    const bool whole =
        options.gpus.empty() || (module.role == Role::host_picked && !options.host_picked);
    std::vector<bool>& own = kept.emplace_back();
    for (const Image& image : module.images) {
      const bool portable = image.kind == ImageKind::ptx || image.kind == ImageKind::spirv;
      // Host code may write another target into PTX that is a plain string.
      const bool is_text = image.kind == ImageKind::ptx && module.bytes == 0;
      own.push_back(whole || is_text || !image.not_understood.empty() ||
                    (options.keep_ptx && portable));
    }
  }
  for (const Device& gpu : options.gpus) {
    const Surroundings around = surroundings_of(binary, gpu);
    for (std::size_t index = 0; index < kept.size(); ++index) {
      const Module& module = binary.modules[index];
      if (module.vendor != gpu.vendor) continue;
      const Selection selection = select(module, gpu);
      for (std::size_t each = 0; each < module.images.size(); ++each) {
        if (is_needed(module.images[each], module, selection, around, gpu))
          kept[index][each] = true;
      }
    }
  }
  for (std::size_t index = 0; index < kept.size(); ++index)
    keep_whole_packs(binary.modules[index], kept[index]);
  return kept;
}

}  // namespace gpuship::compat
