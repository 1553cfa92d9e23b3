#include "compat/nvlink/choose.h"

#include <tuple>

namespace gpuship::nvlink {
namespace {

constexpr Version k130{13, 0};
constexpr Version k132{13, 2};
constexpr unsigned kOldThor = 101;
constexpr unsigned kThor = 110;

// Such a target takes no other's cubin, and its own serves no other.
bool stands_alone(unsigned sm, Version nvlink) {
  return sm == 53 || sm == 62 || sm == 72 || sm == kOldThor ||
         ((sm == 87 || sm == kUnlistedTarget) && nvlink < k132);
}

bool in_family(unsigned sm, const Target& target, Version nvlink) {
  return sm == target.sm || (sm / 10 == target.sm / 10 && sm < target.sm &&
                             !stands_alone(sm, nvlink) && !stands_alone(target.sm, nvlink));
}

// It passes over an image whose number it has no name for.
bool is_known(unsigned sm, Version nvlink) {
  if (nvlink < k130) return sm != kUnlistedTarget && sm != kThor;
  return nvlink >= k132 || (sm != kOldThor && sm != 72);
}

bool fits(const Image& image, const Target& target, Version nvlink) {
  const Variant variant = image.target.variant;
  unsigned sm = image.target.sm;
  if (!is_known(sm, nvlink)) return false;
  if (image.kind != ImageKind::cubin && variant == Variant::plain) return sm <= target.sm;
  if (sm == kOldThor && nvlink >= k132) sm = kThor;
  if (variant == Variant::specific) {
    const bool lenient = image.kind == ImageKind::cubin && nvlink <= k130;
    return sm == target.sm && (lenient || target.variant == Variant::specific);
  }
  if (sm == 70 && target.sm == 75 && nvlink == k130) return false;
  return in_family(sm, target, nvlink);
}

// `later` follows `best` in its container.
bool beats(const Image& later, const Image& best, const Target& target, Version nvlink) {
  const auto rank = [](const Image& image) {
    return std::tuple(image.target.sm, image.kind == ImageKind::cubin, image.target.variant);
  };
  const bool by_order = nvlink < k130 && later.kind == ImageKind::ptx &&
                        best.kind == ImageKind::ptx && later.target.sm == best.target.sm;
  return by_order ? later.target.sm == target.sm : rank(later) > rank(best);
}

}  // namespace

Choice choose(const Module& module, const Target& target, Version nvlink, bool bare) {
  const Image* best = nullptr;
  const Image* opaque = nullptr;
  bool has_cubin = false;
  for (const Image& image : module.images) {
    const bool fitting = fits(image, target, nvlink);
    if (!can_decode(image)) {
      if (!image.not_understood.empty()) return {Choice::Kind::unknown, &image};
      if (fitting) opaque = &image;
      continue;
    }
    // Before 13.0, PTX is picked by its number alone; from 13.2, compute_101a is for `a` targets.
    const bool old_thor = image.target == Target{kOldThor, Variant::specific} && nvlink >= k132 &&
                          target.variant == Variant::specific;
    const bool by_number = image.kind == ImageKind::ptx && (nvlink < k130 || old_thor) &&
                           image.target.sm <= target.sm && is_known(image.target.sm, nvlink);
    if (!fitting && !by_number && !bare) continue;
    has_cubin = has_cubin || image.kind == ImageKind::cubin;
    if (best == nullptr || beats(image, *best, target, nvlink)) best = &image;
  }
  if (opaque != nullptr && !has_cubin) return {Choice::Kind::unknown, opaque};
  if (best == nullptr) return {};
  return {fits(*best, target, nvlink) ? Choice::Kind::taken : Choice::Kind::refused, best};
}

}  // namespace gpuship::nvlink
