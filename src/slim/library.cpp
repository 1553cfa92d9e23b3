#include "slim/library.h"

#include <algorithm>

#include "base/error.h"
#include "base/nested_path.h"
#include "compat/intent.h"
#include "compat/needed_images.h"
#include "compat/select.h"
#include "formats/archive/ar.h"
#include "formats/object/debug_data.h"
#include "formats/object/host_symbols.h"
#include "scan/descend.h"
#include "scan/identify.h"
#include "scan/slim_record.h"
#include "slim/container.h"
#include "slim/host_file.h"
#include "slim/plan.h"
#include "slim/verify.h"

namespace gpuship::slim {
namespace {

using scan::FileKind;

class LibrarySlimmer {
 public:
  LibrarySlimmer(FileChange& change, const Context& context) : change_(change), context_(context) {}

  std::optional<Buffer> run(const Buffer& file, const Store& store) {
    change_.binaries = binaries_in(file);
    const std::vector<Scanned> before = parts_of(file.bytes(), change_.binaries);
    const std::optional<Splice> content =
        is_archive(file.bytes()) ? rewrite_archive(file.bytes(), before) : rewrite(before.at(0));
    if (!content) return std::nullopt;
    Buffer stored = store(*content);
    std::vector<Binary> binaries;
    change_.failed_check = true;  // until it has passed
    at_place([] { return "the result failed its check"; },
             [&] {
               binaries = binaries_in(stored);
               const std::vector<Scanned> after = parts_of(stored.bytes(), binaries);
               if (after.size() != before.size())
                 throw InputError("a file has lost all its GPU code");
               for (std::size_t index = 0; index < after.size(); ++index)
                 verify_file(before[index], after[index], context_);
               verify_judgement(change_.binaries, binaries, context_);
             });
    change_.failed_check = false;
    change_.images_compared = true;
    change_.binaries = std::move(binaries);
    change_.after = stored.bytes().size();
    return stored;
  }

 private:
  static bool is_archive(Bytes file) {
    return scan::identify(file, "") == FileKind::static_archive;
  }

  std::vector<Binary> binaries_in(const Buffer& file) const {
    scan::Contents contents = scan::descend(
        change_.path, scan::Origin::in_folder, file,
        {.limits = context_.options.limits, .wants_names = compat::needs_kernel_names},
        context_.names, context_.work);
    for (const Remark& remark : contents.remarks) {
      if (remark.kind == Remark::Kind::unreadable) throw InputError("{}", remark.text);
      if (remark.kind == Remark::Kind::unloadable)
        throw InputError("it cannot be loaded, since {}", remark.text);
    }
    return std::move(contents.binaries);
  }

  std::vector<Scanned> parts_of(Bytes file, const std::vector<Binary>& binaries) const {
    if (binaries.empty()) throw InputError("it has no GPU code");
    if (!is_archive(file)) return {{file, binaries.data()}};
    if (file.starts_with(archive::kThinArMagic))
      throw InputError("it is a thin archive; slim its members");
    const std::vector<archive::ArMember> members = archive::read_ar(file, context_.work.budget);
    std::vector<Scanned> parts;
    for (const Binary& binary : binaries) {
      if (!binary.archive.empty()) parts.push_back({members.at(binary.member).content, &binary});
    }
    return parts;
  }

  std::optional<Splice> rewrite_archive(Bytes file, const std::vector<Scanned>& parts) {
    std::map<std::size_t, Splice> replacements;
    for (const Scanned& part : parts) {
      auto content =
          at_place([&] { return fmt::format("member {}", base_name(part.binary->path)); },
                   [&] { return rewrite(part); });
      if (content) replacements[part.binary->member] = std::move(*content);
    }
    if (replacements.empty()) return std::nullopt;
    return archive::write_ar(file, archive::read_ar(file, context_.work.budget), replacements);
  }

  // A cubin or code object is for one target, which host code chooses by its name.
  std::optional<Splice> strip_loose(Scanned part) const {
    if (!context_.options.strip_debug || !can_decode(part.binary->modules.at(0).images.at(0)))
      return std::nullopt;
    return object::without_debug_data(object::ElfFile(part.bytes));
  }

  std::vector<NewContainer> rewrite_containers(Scanned part,
                                               const std::vector<std::vector<bool>>& kept) const {
    const std::vector<Module>& modules = part.binary->modules;
    std::vector<NewContainer> containers(modules.size());
    context_.work.pool.for_each(modules.size(), [&](std::size_t index) {
      const Module& module = modules[index];
      if (module.bytes > 0) {
        containers[index] = rewrite_container(part.bytes, module, kept[index], context_);
      } else if (module.role == Role::host_picked) {
        containers[index].module = module;
        if (std::ranges::count(kept[index], true) == 0)
          containers[index] = {Splice(), {.vendor = module.vendor, .role = module.role}};
      } else {
        throw InputError("its code is in {}, which is not rewritten",
                         module.role == Role::kpack_ref ? "kpack archives"
                                                        : "a form that is still to be linked");
      }
    });
    return containers;
  }

  void count(const Module& before, const Module& after) {
    change_.images_removed += before.images.size() - after.images.size();
    if (before.role == Role::host_picked)
      change_.host_picked_removed += before.images.size() - after.images.size();
    if (before.role != Role::host_picked || context_.options.gpus.empty() ||
        after.images.size() < before.images.size())
      return;
    for (const Image& image : before.images) {
      if (std::ranges::none_of(context_.options.gpus,
                               [&](const Device& gpu) { return compat::fits(image, gpu); }))
        change_.host_picked_bytes += image.stored_bytes;
    }
  }

  std::optional<Splice> rewrite(Scanned part) {
    const Binary& binary = *part.binary;
    if (binary.windows) throw InputError("Windows files are not rewritten");
    if (binary.format == FileFormat::ptx || binary.format == FileFormat::aks2) return std::nullopt;
    if (binary.format == FileFormat::cubin || binary.format == FileFormat::code_object)
      return strip_loose(part);
    const bool loose = binary.format == FileFormat::fatbin || binary.format == FileFormat::bundle;
    if (!loose && binary.host.empty()) throw InputError("files of this kind are not rewritten");

    const Options& options = context_.options;
    std::vector<std::vector<bool>> kept =
        compat::images_to_keep(binary, {options.gpus, options.keep_ptx, options.host_picked});
    // A loose file has no place for a record, so a module that it emptied would look broken.
    for (std::vector<bool>& own : kept) {
      if (loose && std::ranges::count(own, true) == 0) own.flip();
    }
    std::vector<Container> containers;
    std::vector<Module> after;
    bool changed = false;
    bool thinned = false;
    for (NewContainer& container : rewrite_containers(part, kept)) {
      const Module& module = binary.modules[after.size()];
      changed = changed || container.content;
      thinned = thinned || as_built(module).images.size() > container.module.images.size();
      count(module, container.module);
      if (container.content || module.role != Role::host_picked) {
        const std::uint64_t size = bytes_of(module);
        containers.push_back({module.offset, size,
                              container.content.value_or(
                                  Splice(part.bytes.slice(module.offset, size, "a container")))});
      }
      after.push_back(std::move(container.module));
    }
    if (!changed) return std::nullopt;
    if (loose) return end_to_end(containers, binary.format == FileFormat::bundle ? 4 * kKiB : 8);
    std::optional<Buffer> record;
    if (thinned)
      record = context_.spool.keep(
          scan::write_slim_record(binary.modules, after, context_.work.workspace).bytes());
    RewrittenElf elf = rewrite_elf(part.bytes, containers, record);
    change_.thinned_in_place += elf.thinned_in_place;
    change_.uncut_bytes += elf.uncut_bytes;
    return std::move(elf.content);
  }

  static Splice end_to_end(const std::vector<Container>& containers, std::uint64_t alignment) {
    Splice file;
    for (const Container& container : containers) {
      file.pad_to(container.offset % alignment == 0 ? alignment : 1);
      file.add(container.content);
    }
    return file;
  }

  FileChange& change_;
  const Context& context_;
};

bool has_host_symbols(Bytes file) {
  return scan::identify(file, "") == FileKind::host_elf &&
         object::host_symbol_bytes(object::ElfFile(file)) > 0;
}

// Nothing for a file that would gain nothing, as where patchelf has put a page behind its symbols.
std::optional<Buffer> strip_host(Bytes file, const Store& store, FileChange& change) {
  const object::ElfFile elf(file);
  const Splice content = object::without_host_symbols(elf);
  if (content.size() >= file.size()) return std::nullopt;
  Buffer stored = store(content);
  change.failed_check = true;
  at_place([] { return "the result failed its check"; },
           [&] { verify_stripped(file, stored.bytes()); });
  change.failed_check = false;
  change.host_symbol_bytes = object::host_symbol_bytes(elf);
  change.after = stored.bytes().size();
  return stored;
}

}  // namespace

std::optional<Buffer> slim_library(const Buffer& file, const Store& store, FileChange& change,
                                   const Context& context) {
  change.before = change.after = file.bytes().size();
  try {
    if (context.options.spares_nvidias_files &&
        context.plan.is_nvidias(change.path, context.catalog))
      throw InputError("it is NVIDIA's, and may be passed on only unchanged");
    const bool strips = context.options.strip_host && has_host_symbols(file.bytes());
    const Store aside = [&](const Splice& content) {
      return content.joined(context.work.workspace);
    };
    // The symbols go last, since they show which containers must not move.
    std::optional<Buffer> result;
    if (context.plan.has_code_to_cut(change.path))
      result = LibrarySlimmer(change, context).run(file, strips ? aside : store);
    if (!strips) return result;
    if (auto stripped = strip_host(result.value_or(file).bytes(), store, change)) return stripped;
    if (result && store(Splice(*result)).bytes().text() != result->bytes().text())
      throw InputError("it reads back changed");
    return result;
  } catch (const InputError& error) {
    change = {.path = change.path,
              .before = change.before,
              .after = change.before,
              .left_because = error.what(),
              .failed_check = change.failed_check,
              .binaries = std::move(change.binaries)};
    return std::nullopt;
  }
}

}  // namespace gpuship::slim
