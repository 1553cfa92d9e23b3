// Learning what a verdict needs while decoding as little as possible.
//
// Headers give each image's target, but not whether it holds a kernel, and nvcc writes a fatbin for
// every source file, even one without device code. Decoding all of a large library takes seconds,
// where its headers take milliseconds. So we peek at the first block of each module's smallest
// image, and decode one whole only if that shows no kernel, or if the kernels' names are wanted.
#include "scan/inspect.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "scan/image.h"

namespace gpuship::scan {
namespace {

// Up to this much code, decoding all of it takes milliseconds and finds corrupt images.
constexpr std::uint64_t kVerifyAllBytes = 64 * kMiB;
// Up to this size, decoding an image costs no more than peeking at it.
constexpr std::uint64_t kSmallImageBytes = 128 * kKiB;

struct Place {
  OpenBinary* owner;
  Module* module;
};

class Inspector {
 public:
  Inspector(std::vector<OpenBinary>& library, const Options& options, NamePool& names,
            const Work& work)
      : options_(options), names_(names), work_(work) {
    for (OpenBinary& open : library) {
      for (Module& module : open.binary.modules) places_.push_back({&open, &module});
    }
  }

  void run() {
    for (const Place& place : places_) pool_names(*place.module);
    if (const Effort needed = effort(); needed != Effort::all) {
      learn_a_sample(needed == Effort::sample_of_names);
      // It may have turned out that the modules which load are empty.
      if (effort() <= needed) return;
    }
    read_wanted_images();
    for_each_loadable([&](const Place& place) { learn_stubs(place); });
    for_each_loadable([&](const Place& place) { learn_content(place); });
    if (wants_names()) {
      for_each_loadable([&](const Place& place) { learn_names(place); });
    }
    learn_toolkit();
    for (const Place& place : places_) spread_version(*place.module);
  }

 private:
  Effort effort() const {
    if (!options_.effort || places_.empty() || places_.front().owner != places_.back().owner)
      return Effort::all;
    const Binary& binary = places_.front().owner->binary;
    return options_.effort(binary.path, binary.modules);
  }

  // Enough of each list of targets to show that it has kernels, and more than a probe.
  void learn_a_sample(bool with_names) {
    struct Sample {
      std::size_t modules = 0;
      std::set<std::string_view> kernels;
    };
    std::map<std::pair<Role, std::vector<std::string>>, Sample> samples;
    std::vector<Place> places = places_;
    std::ranges::stable_sort(places, {}, [](const Place& place) { return place.module->bytes; });
    for (const Place& place : places) {
      Sample& sample = samples[{place.module->role, target_names({place.module})}];
      if (with_names ? sample.modules > 1 && sample.kernels.size() > 1 : sample.modules > 0)
        continue;
      learn_content(place);
      if (with_names) learn_names(place);
      sample.modules += place.module->content == Content::kernels ? 1 : 0;
      sample.kernels.insert(place.module->kernel_names.begin(), place.module->kernel_names.end());
    }
    learn_toolkit();
  }

  // Those that a slimmed file's record restored.
  void pool_names(Module& module) {
    for (auto* names : {&module.kernel_names, &module.linkage.defined, &module.linkage.needed}) {
      for (std::string_view& name : *names) name = names_.keep(name);
    }
  }

  template <typename Visit>
  void for_each_loadable(const Visit& visit) {
    work_.pool.for_each(places_.size(), [&](std::size_t index) {
      if (places_[index].module->role != Role::host_picked) visit(places_[index]);
    });
  }

  template <typename Read>
  auto at_image(const Place& place, const Image& image, const Read& read) {
    return at_place(
        [&] {
          const Binary& binary = place.owner->binary;
          const std::string member =
              binary.archive.empty() ? "" : fmt::format("member {}: ", base_name(binary.path));
          return fmt::format("{}{} image at offset {:#x}", member, target_name(image),
                             image.payload.offset);
        },
        read);
  }

  void read_image(const Place& place, Image& image) {
    ImageDecoder decoder(place.owner->file.bytes(), work_);
    read_image(place, image, decoder, false);
  }

  void read_image(const Place& place, Image& image, ImageDecoder& decoder, bool wanted) {
    if (image.kernels) return;
    at_image(place, image, [&] {
      const Bytes decoded = decoder.decode(image);
      Code code = read_code(image, decoded, wanted);
      for (Kernel& kernel : code.kernels) kernel.name = names_.keep(kernel.name);
      if (place.module->role == Role::prelink) {
        for (const std::string_view name : code.linkage.defined)
          image.linkage.defined.push_back(names_.keep(name));
        for (const std::string_view name : code.linkage.needed)
          image.linkage.needed.push_back(names_.keep(name));
      }
      image.kernels = std::move(code.kernels);
      image.toolkit = code.toolkit;
      image.has_functions = code.has_functions;
      image.code_object_version = code.code_object_version;
      if (wanted && options_.measure) options_.measure(image, decoded);
      if (wanted && options_.on_decoded) {
        options_.on_decoded(place.owner->binary, *place.module, image, decoded);
      }
    });
  }

  void read_wanted_images() {
    // The images that share one payload, and whether each was asked for.
    struct Job {
      Place place;
      std::vector<std::pair<Image*, bool>> images;
      std::uint64_t end = 0;
    };
    std::uint64_t total = 0;
    for (const Place& place : places_) {
      for (const Image& image : place.module->images) total += image.decoded_bytes;
    }
    std::vector<Job> jobs;
    for (const Place& place : places_) {
      const bool verify = total <= kVerifyAllBytes && !options_.for_verdicts &&
                          place.module->role != Role::host_picked;
      for (Image& image : place.module->images) {
        const bool wanted = options_.wants && options_.wants(*place.module, image);
        if (!can_decode(image) || (!wanted && !verify)) continue;
        if (jobs.empty() || jobs.back().place.module != place.module ||
            jobs.back().images.back().first->payload.offset != image.payload.offset) {
          jobs.push_back({place});
        }
        jobs.back().images.emplace_back(&image, wanted);
        jobs.back().end = std::max(jobs.back().end, decoded_end(image));
      }
    }
    work_.pool.for_each(jobs.size(), [&](std::size_t index) {
      const Job& job = jobs[index];
      ImageDecoder decoder(job.place.owner->file.bytes(), work_, job.end);
      for (const auto& [image, wanted] : job.images) read_image(job.place, *image, decoder, wanted);
    });
  }

  // By what it takes to read them, machine code before the rest.
  static std::vector<Image*> smallest_first(Module& module) {
    std::vector<Image*> images;
    for (Image& image : module.images) {
      if (can_decode(image)) images.push_back(&image);
    }
    std::ranges::stable_sort(
        images, {}, [](const Image* image) { return std::pair(image->kind, decoded_end(*image)); });
    return images;
  }

  bool shows_kernel(const Place& place, Image& image) {
    if (!image.kernels && image.decoded_bytes > kSmallImageBytes && at_image(place, image, [&] {
          return start_shows_kernel(place.owner->file.bytes(), image);
        })) {
      return true;
    }
    read_image(place, image);
    return !image.kernels.value_or(std::vector<Kernel>()).empty();
  }

  void learn_content(const Place& place) {
    Module& module = *place.module;
    if (module.original) return;
    const std::vector<Image*> images = smallest_first(module);
    for (Image* image : images) {
      if (shows_kernel(place, *image)) {
        module.content = Content::kernels;
        return;
      }
      if (module.role == Role::prelink && image->has_functions) {
        module.content = Content::functions;
        // Device libraries are large, and to prove that no target has a kernel would read all.
        if (image->decoded_bytes > kSmallImageBytes) return;
      }
      image->without_kernels = true;
    }
    const bool all_read = !images.empty() && std::ranges::all_of(module.images, [](const Image& i) {
      return i.not_understood.empty() && i.kind != ImageKind::bitcode;
    });
    if (module.content == Content::unread && all_read) module.content = Content::nothing;
  }

  // Code for `a` or `f` targets is often #if-ed out of an older target's PTX, which later GPUs
  // load.
  void learn_stubs(const Place& place) {
    Image* fallback = nullptr;
    const Image* special = nullptr;
    for (Image& image : place.module->images) {
      const bool plain = image.target.variant == Variant::plain;
      if (!can_decode(image)) continue;
      if (plain && image.kind == ImageKind::ptx &&
          (fallback == nullptr || image.target > fallback->target))
        fallback = &image;
      if (!plain && (special == nullptr || image.target > special->target)) special = &image;
    }
    if (fallback == nullptr || special == nullptr || fallback->target.sm >= special->target.sm)
      return;
    const auto kernels_with = [&](const Image& image, bool (*has)(Body)) {
      std::set<std::string_view> names;
      at_image(place, image, [&] {
        ImageDecoder decoder(place.owner->file.bytes(), work_);
        for (const Kernel& kernel : read_code(image, decoder.decode(image), true).kernels) {
          if (has(kernel.body)) names.insert(names_.keep(kernel.name));
        }
      });
      return names;
    };
    const std::set<std::string_view> stubs = kernels_with(*fallback, is_stub);
    if (stubs.empty()) return;
    std::ranges::set_intersection(
        stubs, kernels_with(*special, [](Body body) { return body == Body::real; }),
        std::back_inserter(fallback->stubbed));
  }

  bool wants_names() const {
    if (places_.size() <= kFewModules || !options_.wants_names) return true;
    std::vector<const Module*> modules;
    modules.reserve(places_.size());
    for (const Place& place : places_) modules.push_back(place.module);
    return options_.wants_names(modules);
  }

  void learn_names(const Place& place) {
    Module& module = *place.module;
    if ((module.content != Content::kernels && module.role != Role::prelink) ||
        !module.kernel_names.empty())
      return;
    for (Image* image : smallest_first(module)) {
      read_image(place, *image);
      module.linkage = image->linkage;
      if (module.content != Content::kernels) return;
      if (!image->kernels || image->kernels->empty()) continue;
      for (const Kernel& kernel : *image->kernels) module.kernel_names.push_back(kernel.name);
      return;
    }
  }

  // One compiler run made all of a bundle, so one image's version stands for those still packed.
  static void spread_version(Module& module) {
    unsigned version = 0;
    for (const Image& image : module.images) version = std::max(version, image.code_object_version);
    for (Image& image : module.images) {
      if (image.kind == ImageKind::amdgpu && image.code_object_version == 0)
        image.code_object_version = version;
    }
  }

  // The toolkit sets a minimum driver, and only a decoded cubin records it.
  void learn_toolkit() {
    std::optional<std::pair<Place, Image*>> smallest;
    for (const Place& place : places_) {
      if (place.module->role == Role::host_picked) continue;
      for (Image* image : smallest_first(*place.module)) {
        if (image->kind != ImageKind::cubin) continue;
        if (image->toolkit) return;
        if (!smallest || image->decoded_bytes < smallest->second->decoded_bytes) {
          smallest = {place, image};
        }
      }
    }
    if (smallest) read_image(smallest->first, *smallest->second);
  }

  // A small library is cheap to name, and its findings read better with names.
  static constexpr std::size_t kFewModules = 32;

  const Options& options_;
  NamePool& names_;
  const Work& work_;
  std::vector<Place> places_;
};

}  // namespace

void inspect(std::vector<OpenBinary>& library, const Options& options, NamePool& names,
             const Work& work) {
  Inspector(library, options, names, work).run();
}

}  // namespace gpuship::scan
