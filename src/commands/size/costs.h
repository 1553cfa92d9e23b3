#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/select.h"
#include "slim/options.h"

namespace gpuship::size {

// What GPUs lose when images go.
class Costs {
 public:
  using Drops = std::function<bool(const Module&, const Image&)>;

  // For `gpus`, or else for every generation.
  Costs(const std::vector<const Inventory*>& inventories, const std::vector<Device>& gpus,
        const catalog::Catalog& catalog);

  static Drops drops_of(const slim::Options& cut);

  const std::vector<Device>& gpus() const { return gpus_; }
  // The worst of the modules for which it loses its image. Nothing if there are none.
  std::optional<compat::Load> load_without(const Drops& drops, const Device& gpu) const;
  // "no code for 7.5; JIT on 9.0". Empty if there is none.
  std::string of(const Drops& drops) const;
  // The fewest GPUs that lose nothing, and that between them load all that such GPUs do.
  std::vector<Device> untouched_by(const Drops& drops) const;

 private:
  bool named_;
  std::vector<Device> gpus_;
  // One module for each list of targets, since those lose the same by any cut.
  std::map<std::vector<std::string>, Module> alike_;
};

struct Saving {
  std::int64_t installed = 0;
  std::int64_t download = 0;

  void add(const Image& image) {
    installed += static_cast<std::int64_t>(image.stored_bytes);
    download += static_cast<std::int64_t>(image.deflated_bytes);
  }
  Saving operator+(const Saving& other) const {
    return {installed + other.installed, download + other.download};
  }
};

// Calls `visit` for each image that the GPUs of `cut` can do without.
void for_each_removed(const std::vector<const Inventory*>& inventories, const slim::Options& cut,
                      const std::function<void(const Module&, const Image&)>& visit);

// What `slim` would save by removing those.
Saving saving_of(const std::vector<const Inventory*>& inventories, const slim::Options& cut);

}  // namespace gpuship::size
