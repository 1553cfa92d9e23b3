#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "commands/size/costs.h"
#include "commands/size/size.h"
#include "commands/slim_flags.h"
#include "slim/kernel_data.h"

namespace gpuship::size {
namespace {

class OptionFinder {
 public:
  OptionFinder(const std::vector<const Inventory*>& inventories, const Report& report,
               const std::vector<Device>& gpus, const catalog::Catalog& catalog)
      : inventories_(inventories),
        report_(report),
        gpus_(gpus),
        costs_(inventories, gpus, catalog),
        of_all_(inventories, {}, catalog) {
    for_each_image([&](const Module& /*module*/, const Image& image) {
      by_target_[{image.kind, image.target}].add(image);
    });
  }

  void add_keeping() {
    if (gpus_.empty()) return;
    Saving data;
    for (const Inventory* inventory : inventories_) {
      const auto unneeded = slim::unneeded_kernel_data(*inventory, gpus_);
      for (const InstalledFile& file : inventory->files) {
        if (!unneeded.contains(file.path)) continue;
        data.installed += static_cast<std::int64_t>(file.bytes);
        data.download += static_cast<std::int64_t>(file.download_bytes.value_or(0));
      }
    }
    slim::Options cut{.gpus = gpus_};
    const Saving plain = saving_of(inventories_, cut) + data;
    add("slim " + flags_of(cut), plain, "every other GPU", cut);
    cut.host_picked = true;
    if (const Saving more = saving_of(inventories_, cut) + data; more.installed > plain.installed)
      add("slim " + flags_of(cut), more, "every other GPU, and it has to be tested", cut);
  }

  void add_drops() {
    Saving ptx;
    for (const auto& [key, saving] : by_target_) {
      const auto [kind, target] = key;
      if (kind == ImageKind::ptx) ptx = ptx + saving;
      if (kind != ImageKind::cubin && kind != ImageKind::amdgpu) continue;
      const Costs::Drops drops = [&key = key](const Module& /*module*/, const Image& image) {
        return std::pair(image.kind, image.target) == key;
      };
      std::string cost = costs_.of(drops);
      if (cost.empty() && gpus_.empty() && target != Target{.chip = target.chip} &&
          kind == ImageKind::amdgpu)
        cost = fmt::format("no code for {} in that mode", target.chip);
      add_exact("drop " + target_name(kind, target), saving,
                cost.empty()
                    ? fmt::format("nothing on any {} GPU", gpus_.empty() ? "known" : "named")
                    : cost,
                drops, true);
    }
    const Costs::Drops drops = [](const Module& /*module*/, const Image& image) {
      return image.kind == ImageKind::ptx;
    };
    const std::string cost = costs_.of(drops);
    add_exact("drop PTX", ptx, cost + (cost.empty() ? "" : "; ") + "GPUs that are still to come",
              drops, false);
  }

  void add_compressing() {
    // PTX that was not decoded shrinks about as well as the cubins.
    double sampled = 0;
    double packed = 0;
    for_each_image([&](const Module& /*module*/, const Image& image) {
      if (image.payload.compression == Compression::zstd || !image.measures) return;
      sampled += static_cast<double>(image.decoded_bytes);
      packed += static_cast<double>(image.decoded_bytes) * image.measures->zstd_ratio;
    });
    Saving saving;
    std::set<Vendor> vendors;
    for_each_image([&](const Module& module, const Image& image) {
      if (image.payload.compression == Compression::zstd || !can_decode(image) ||
          module.bytes == 0 || sampled == 0)
        return;
      vendors.insert(module.vendor);
      const auto after =
          std::min(image.stored_bytes,
                   static_cast<std::uint64_t>(
                       static_cast<double>(image.decoded_bytes) *
                       (image.measures ? image.measures->zstd_ratio : packed / sampled)));
      saving.add(image);
      saving = {saving.installed - static_cast<std::int64_t>(after),
                saving.download - static_cast<std::int64_t>(after)};
    });
    std::vector<std::string> needs;
    if (vendors.contains(Vendor::nvidia)) needs.emplace_back("driver 550");
    if (vendors.contains(Vendor::amd)) needs.emplace_back("ROCm 6.2");
    add("recompress with zstd", saving, fmt::format("needs {} or newer", in_words(needs)),
        slim::Options{.compress = true});
  }

  void add_stripping() {
    Saving host{static_cast<std::int64_t>(report_.symbol_bytes)};
    for (const Inventory* inventory : inventories_) {
      for (const Loadable& file : inventory->loadables)
        host.download += static_cast<std::int64_t>(file.deflated_symbol_bytes);
    }
    add("strip host symbols", host, "names in backtraces and profiles",
        slim::Options{.strip_host = true});
    if (report_.is_sampled) return;
    Saving debug;
    for_each_image([&](const Module& /*module*/, const Image& image) {
      const Measures measures = image.measures.value_or(Measures());
      const auto share_of = [&](std::uint64_t bytes) {
        return static_cast<std::int64_t>(measures.debug_share * static_cast<double>(bytes));
      };
      debug.installed += image.payload.compression == Compression::none
                             ? static_cast<std::int64_t>(measures.debug_bytes)
                             : share_of(image.stored_bytes);
      debug.download += share_of(image.deflated_bytes);
    });
    add("strip device debug data", debug, "source lines in debuggers and profilers",
        slim::Options{.strip_debug = true});
    const auto repeats = static_cast<std::int64_t>(report_.images.bytes + report_.kernels.bytes);
    add("merge repeated kernels", {repeats, as_download(repeats)}, "changes to the sources",
        std::nullopt);
  }

  void add_dropping_files() {
    slim::Options cut;
    Saving saving;
    for (const Spare& spare : report_.spares) {
      if (spare.kind != Spare::Kind::unused) continue;
      cut.drops.push_back("/" + spare.path);
      saving.installed += static_cast<std::int64_t>(spare.bytes);
    }
    add("drop unused libraries", saving, "your own use of them, and it has to be tested", cut);
  }

  std::vector<Option> finish() {
    std::ranges::stable_sort(options_, std::greater(), &Option::saves);
    Saving largest;
    for (const auto& [key, saving] : by_target_) {
      if ((key.first == ImageKind::cubin || key.first == ImageKind::amdgpu) &&
          saving.installed > largest.installed)
        largest = saving;
    }
    if (largest.installed > 0)
      options_.push_back({"add a target", -largest.installed, true,
                          "as much as the largest one now", if_known(-largest.download)});
    return std::move(options_);
  }

 private:
  // What host code picks is not the build's to drop.
  void for_each_image(const std::function<void(const Module&, const Image&)>& visit) const {
    for (const Inventory* inventory : inventories_) {
      for (const Binary& binary : inventory->binaries) {
        for (const Module& module : binary.modules) {
          if (module.role == Role::host_picked) continue;
          for (const Image& image : module.images) visit(module, image);
        }
      }
    }
  }

  // Only a zip compresses each file by itself.
  std::optional<std::int64_t> if_known(std::int64_t download) const {
    const bool is_zip = report_.download_bytes && report_.by(By::file).front().download_bytes;
    return is_zip ? std::optional(download) : std::nullopt;
  }

  std::int64_t as_download(std::int64_t gpu_bytes) const {
    double installed = 1;
    double download = 0;
    for (const auto& [key, saving] : by_target_) {
      installed += static_cast<double>(saving.installed);
      download += static_cast<double>(saving.download);
    }
    return static_cast<std::int64_t>(static_cast<double>(gpu_bytes) * download / installed);
  }

  void add(std::string action, Saving saving, std::string cost, std::optional<slim::Options> cut) {
    if (saving.installed > 0)
      options_.push_back({std::move(action), saving.installed, true, std::move(cost),
                          if_known(saving.download), std::move(cut)});
  }

  // `slim` goes by GPUs, and so can do it if some list of them loses these images and no others.
  void add_exact(std::string action, Saving saving, std::string cost, const Costs::Drops& drops,
                 bool keep_ptx) {
    if (saving.installed == 0) return;
    const slim::Options cut{.gpus = of_all_.untouched_by(drops), .keep_ptx = keep_ptx};
    std::int64_t removed = 0;
    bool only_those = true;
    for_each_removed(inventories_, cut, [&](const Module& module, const Image& image) {
      removed += static_cast<std::int64_t>(image.stored_bytes);
      only_those = only_those && drops(module, image);
    });
    add(std::move(action), saving, std::move(cost),
        only_those && removed == saving.installed ? std::optional(cut) : std::nullopt);
    options_.back().estimated = false;
  }

  const std::vector<const Inventory*>& inventories_;
  const Report& report_;
  const std::vector<Device>& gpus_;
  const Costs costs_;
  const Costs of_all_;
  std::map<std::pair<ImageKind, Target>, Saving> by_target_;
  std::vector<Option> options_;
};

}  // namespace

std::vector<Option> find_options(const std::vector<const Inventory*>& inventories,
                                 const Report& report, const std::vector<Device>& gpus,
                                 const catalog::Catalog& catalog) {
  OptionFinder finder(inventories, report, gpus, catalog);
  finder.add_keeping();
  // Whoever installs packages cannot change their builds.
  if (!report.is_sampled) finder.add_drops();
  finder.add_compressing();
  finder.add_stripping();
  finder.add_dropping_files();
  std::vector<Option> options = finder.finish();
  if (report.is_sampled) std::erase_if(options, [](const Option& option) { return !option.cut; });
  return options;
}

}  // namespace gpuship::size
