// Whether a source file that was built with -rdc=true reaches the GPU.
//
// Such a library holds its code twice: a fatbin of relocatable code for each source, and one that
// the device link made of them all. The driver loads the linked one, and that says nothing of a
// source that nvlink left out for this target. With no linked image for the GPU, the driver links
// the sources' fatbins itself. So each source is followed through the link that it went into.
#include "compat/device_link.h"

#include <algorithm>
#include <set>

#include "formats/object/demangle.h"

namespace gpuship::compat {
namespace {

bool any_fits(const Module& module, const Device& device) {
  return std::ranges::any_of(module.images,
                             [&](const Image& image) { return fits(image, device); });
}

// nvlink skips, without an error, an input that has nothing for the target it is linking.
Outcome within_link(const Module& prelink, const Image& linked, Device device, Outcome outcome) {
  device.sm = linked.target.sm;
  outcome.without_kernels = false;
  const auto surely_taken = [&](const Image& image) {
    return fits(image, device) &&
           (image.target.variant != Variant::specific || image.target == linked.target);
  };
  if (std::ranges::any_of(as_built(prelink).images, surely_taken)) return outcome;
  Outcome skipped{.obstacle = {Obstacle::Kind::link_skipped_it, target_name(linked)}};
  // Versions of nvlink differ on a cubin for sm_90a in a link for sm_90, and on Jetsons.
  device.exclusive_targets.clear();
  const bool maybe_taken = std::ranges::any_of(as_built(prelink).images, [&](const Image& image) {
    return image.kind == ImageKind::cubin && fits(image, device);
  });
  if (!maybe_taken || linked.without_kernels) return skipped;
  if (!linked.kernels)
    return Outcome::unknown({Obstacle::Kind::link_may_have_skipped_it, target_name(linked)});
  const std::set<std::string_view> own(prelink.kernel_names.begin(), prelink.kernel_names.end());
  const bool there = std::ranges::any_of(
      *linked.kernels, [&](const Kernel& kernel) { return own.contains(kernel.name); });
  return there ? outcome : skipped;
}

// The driver skips inputs that have no usable image, and fails as a whole only if the others need
// something from them.
Outcome relink(const Library& library, std::size_t link, const Device& device,
               const catalog::Catalog& catalog) {
  Outcome outcome{.load = Load::jit, .relinked = true};
  std::set<std::string_view> needed;
  std::set<std::string_view> defined;
  std::vector<const Part*> skipped;
  for (const Part& prelink : library.prelinks) {
    if (std::ranges::count(prelink.links, link) == 0) continue;
    Outcome input = outcome_of(*prelink.module, device, catalog);
    if (input.load == Load::unknown) return input;
    if (input.load == Load::missing) {
      skipped.push_back(&prelink);
      continue;
    }
    outcome.requirement.raise_to(input.requirement);
    const Linkage& linkage = prelink.module->linkage;
    needed.insert(linkage.needed.begin(), linkage.needed.end());
    defined.insert(linkage.defined.begin(), linkage.defined.end());
  }
  for (const Part* prelink : skipped) {
    for (const std::string_view name : prelink->module->linkage.defined) {
      if (!needed.contains(name) || defined.contains(name)) continue;
      return {.obstacle = {Obstacle::Kind::relink_lacks_symbol, object::family_name(name)}};
    }
  }
  return outcome;
}

class LinkFollower {
 public:
  LinkFollower(const Library& library, const Device& device, const catalog::Catalog& catalog)
      : library_(library), device_(device), catalog_(catalog), relinks_(library.links.size()) {}

  Outcome of(const Part& part) {
    if (part.links.empty()) return alone(part);
    Outcome outcome = through(part, part.links.front());
    for (const std::size_t link : part.links) {
      const Outcome other = through(part, link);
      if (loads(other.load) != loads(outcome.load))
        return Outcome::unknown({Obstacle::Kind::link_unknown});
      outcome.requirement.raise_to(other.requirement);
      if (other.load <= outcome.load) continue;
      outcome.load = other.load;
      outcome.obstacle = other.obstacle;
    }
    return outcome;
  }

 private:
  Outcome alone(const Part& part) const {
    Outcome outcome = outcome_of(*part.module, device_, catalog_);
    if (outcome.load != Load::missing) return outcome;
    if (part.module->role == Role::prelink && any_fits(*part.module, device_))
      return Outcome::unknown({Obstacle::Kind::lto_before_link});
    if (part.module->role == Role::linked && part.binary->format == FileFormat::object &&
        library_.prelinks.empty())
      return Outcome::unknown({Obstacle::Kind::relink_inputs_elsewhere});
    return outcome;
  }

  Outcome through(const Part& part, std::size_t link) {
    const Module& linked = *library_.links[link];
    Outcome outcome = outcome_of(linked, device_, catalog_);
    if (outcome.image != nullptr)
      return within_link(*part.module, *outcome.image, device_, outcome);
    std::optional<Outcome>& cached = relinks_[link];
    if (!cached) cached = relink(library_, link, device_, catalog_);
    const Outcome own = outcome_of(*part.module, device_, catalog_);
    Outcome relinked = own.load == Load::missing ? own : *cached;
    if (relinked.load == Load::missing && outcome.load == Load::unknown) return outcome;
    relinked.ptx_bytes = own.ptx_bytes;
    return relinked;
  }

  const Library& library_;
  const Device& device_;
  const catalog::Catalog& catalog_;
  std::vector<std::optional<Outcome>> relinks_;
};

}  // namespace

std::vector<Outcome> outcomes_through_links(const Library& library, const Device& device,
                                            const catalog::Catalog& catalog) {
  LinkFollower follower(library, device, catalog);
  std::vector<Outcome> outcomes;
  outcomes.reserve(library.parts.size());
  for (const Part& part : library.parts) outcomes.push_back(follower.of(part));
  return outcomes;
}

}  // namespace gpuship::compat
