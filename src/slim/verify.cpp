#include "slim/verify.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "compat/select.h"
#include "findings/check.h"
#include "findings/reasons.h"
#include "formats/object/debug_data.h"
#include "formats/object/elf_editor.h"
#include "formats/object/host_symbols.h"
#include "scan/host_file.h"
#include "scan/image.h"
#include "slim/patch_room.h"

namespace gpuship::slim {
namespace {

using object::ElfFile;

bool same_but_for_debug_data(Bytes before, Bytes after) {
  const ElfFile was(before);
  const ElfFile is(after);
  return std::ranges::equal(was.sections(), is.sections(), [&](const auto& old, const auto& now) {
    return object::is_debug_data(old.name) ||
           (old.name == now.name && old.header.sh_size == now.header.sh_size &&
            was.content(old).text() == is.content(now).text());
  });
}

class ImageComparer {
 public:
  ImageComparer(Bytes before, Bytes after, const Context& context)
      : before_(before),
        after_(after),
        context_(context),
        old_decoder_(before, context.work),
        new_decoder_(after, context.work) {}

  bool same(const Image& was, const Image& is) {
    const auto stored = [](Bytes file, const Image& image) {
      return file.slice(image.payload.offset, image.payload.stored_bytes, "an image").text();
    };
    if (was.kind != is.kind || was.target != is.target) return false;
    // The same bytes decode to the same.
    if (was.payload.compression == is.payload.compression &&
        was.payload.packed_at == is.payload.packed_at && was.decoded_bytes == is.decoded_bytes &&
        stored(before_, was) == stored(after_, is))
      return true;
    const Bytes old = old_decoder_.decode(was);
    const Bytes now = new_decoder_.decode(is);
    return old.text() == now.text() ||
           (context_.options.strip_debug && old.starts_with(object::kElfMagic) &&
            same_but_for_debug_data(old, now));
  }

 private:
  Bytes before_;
  Bytes after_;
  const Context& context_;
  scan::ImageDecoder old_decoder_;
  scan::ImageDecoder new_decoder_;
};

void verify_module(const Module& was, const Module& is, ImageComparer comparer,
                   const Options& options) {
  // What is left is the old images in their old order.
  std::map<const Image*, const Image*> survivors;
  auto old = was.images.begin();
  for (const Image& image : is.images) {
    old = std::find_if(old, was.images.end(),
                       [&](const Image& each) { return comparer.same(each, image); });
    if (old == was.images.end()) throw InputError("the {} image differs", target_name(image));
    survivors[&*old++] = &image;
  }
  if (was.role != is.role || (options.gpus.empty() && survivors.size() != was.images.size()))
    throw InputError("the module differs");
  // The driver ignores the inputs of a device link that it can load; the verdict covers the rest.
  if (was.role == Role::prelink) return;
  for (const Device& gpu : options.gpus) {
    const Image* picked = compat::select(was, gpu).image;
    const Image* now = compat::select(is, gpu).image;
    if ((picked == nullptr) != (now == nullptr) ||
        (picked != nullptr && survivors[picked] != now && !comparer.same(*picked, *now)))
      throw InputError("{} would get another image", gpu.name);
  }
}

// Those that the scan must find again. An emptied container among other data is not looked for.
std::vector<const Module*> comparable_modules(const Binary& binary, const Options& options) {
  std::vector<const Module*> modules;
  for (const Module& module : binary.modules) {
    if (module.role != Role::host_picked || options.gpus.empty() ||
        std::ranges::any_of(options.gpus, [&](const Device& gpu) {
          return compat::select(module, gpu).load != compat::Load::missing;
        }))
      modules.push_back(&module);
  }
  return modules;
}

std::vector<std::size_t> wrapped_modules(Bytes file, const std::vector<const Module*>& modules) {
  std::vector<std::size_t> indexes;
  for (const scan::WrapperPointer pointer :
       scan::wrapper_pointers(object::read_elf_program(file))) {
    indexes.push_back(static_cast<std::size_t>(
        std::ranges::lower_bound(modules, pointer.container, {}, &Module::offset) -
        modules.begin()));
  }
  return indexes;
}

// Sections are numbered anew, and the loader asks only whether a symbol has one.
bool same_symbols(const ElfFile& was, const object::ElfSection& old_table, const ElfFile& is,
                  const object::ElfSection& new_table) {
  return std::ranges::equal(was.symbols(old_table), is.symbols(new_table),
                            [&](object::ElfSymbol old, const object::ElfSymbol& now) {
                              if (old.defined() && old.entry.st_shndx < SHN_LORESERVE &&
                                  now.defined() && now.entry.st_shndx < SHN_LORESERVE)
                                old.entry.st_shndx = now.entry.st_shndx;
                              return Bytes(&old.entry, sizeof(Elf64_Sym)).text() ==
                                     Bytes(&now.entry, sizeof(Elf64_Sym)).text();
                            });
}

// What is in memory there once the file is loaded; shorter if part of it is not mapped.
Splice loaded_at(const ElfFile& elf, std::uint64_t address, std::uint64_t size) {
  Splice bytes;
  for (const Elf64_Phdr& segment : elf.segments()) {
    const std::uint64_t within = address + bytes.size() - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || within >= segment.p_memsz) continue;
    const std::uint64_t wanted = std::min(size - bytes.size(), segment.p_memsz - within);
    const std::uint64_t stored =
        std::min(wanted, segment.p_filesz - std::min(within, segment.p_filesz));
    if (stored > 0) bytes.add(elf.bytes().slice(segment.p_offset + within, stored, "a segment"));
    bytes.add_zeros(wanted - stored);
  }
  return bytes;
}

// The data around what host code picks from.
void verify_data_between(const ElfFile& was, const object::ElfSection& section, const ElfFile& is,
                         const Binary& binary) {
  const Elf64_Shdr& header = section.header;
  std::uint64_t start = header.sh_offset;
  const auto compare_up_to = [&](std::uint64_t end) {
    if (start < end && !loaded_at(is, header.sh_addr + (start - header.sh_offset), end - start)
                            .equals(was.bytes().slice(start, end - start, "data")))
      throw InputError("section {} differs at offset {:#x}", section.name, start);
  };
  for (const Module& module : binary.modules) {
    if (module.offset - header.sh_offset >= header.sh_size) continue;
    compare_up_to(module.offset);
    start = module.offset + bytes_of(module);
  }
  compare_up_to(header.sh_offset + header.sh_size);
}

// Through the program headers of the new file, as the loader sees it.
void verify_loaded_bytes(const ElfFile& was, const ElfFile& is, const Binary& binary) {
  std::set<std::string_view> rewritten = {".nvFatBinSegment", ".hipFatBinSegment", ".dynamic"};
  std::set<std::string_view> shared;
  for (const Module& module : binary.modules) {
    rewritten.insert(module.section);
    if (module.role == Role::host_picked) shared.insert(module.section);
  }
  const std::size_t shift = count_room_sections(is) - count_room_sections(was);
  for (std::size_t index = 0; index < was.sections().size(); ++index) {
    const auto& [name, header] = was.sections()[index];
    if ((header.sh_flags & SHF_ALLOC) == 0 || !object::has_bytes(header)) continue;
    const bool linked = was.header().e_type != ET_REL;
    if (linked && shared.contains(name))
      verify_data_between(was, was.sections()[index], is, binary);
    if (rewritten.contains(name)) continue;
    const object::ElfSection& section = is.section_at(index + shift, "a section");
    const Elf64_Shdr& now = section.header;
    const auto offset = linked ? is.offset_of_address(now.sh_addr) : now.sh_offset;
    const bool in_place =
        header.sh_type != SHT_PROGBITS || name == ".interp" || now.sh_addr == header.sh_addr;
    const bool same_content =
        header.sh_type == SHT_DYNSYM
            ? same_symbols(was, was.sections()[index], is, section)
            : header.sh_type == SHT_RELA ||
                  was.content(was.sections()[index]).text() == is.content(section).text();
    if (!in_place || offset != now.sh_offset || now.sh_size != header.sh_size || !same_content)
      throw InputError("section {} differs", name);
  }
}

}  // namespace

void verify_file(Scanned before, Scanned after, const Context& context) {
  const std::vector<const Module*> was = comparable_modules(*before.binary, context.options);
  const std::vector<const Module*> is = comparable_modules(*after.binary, context.options);
  if (was.size() != is.size())
    throw InputError("it has {} modules instead of {}", is.size(), was.size());
  context.work.pool.for_each(was.size() + 1, [&](std::size_t task) {
    if (task > 0) {
      at_place([&] { return fmt::format("module at offset {:#x}", was[task - 1]->offset); },
               [&] {
                 verify_module(*was[task - 1], *is[task - 1], {before.bytes, after.bytes, context},
                               context.options);
               });
    } else if (!before.binary->host.empty()) {
      if (wrapped_modules(before.bytes, was) != wrapped_modules(after.bytes, is))
        throw InputError("a wrapper leads to another module");
      verify_loaded_bytes(ElfFile(before.bytes), ElfFile(after.bytes), *before.binary);
    }
  });
}

void verify_stripped(Bytes before, Bytes after) {
  const ElfFile was(before);
  const ElfFile is(after);
  const std::vector<std::size_t> gone = object::host_symbol_sections(was);
  std::size_t next = 1;
  for (std::size_t index = 1; index < was.sections().size(); ++index) {
    if (std::ranges::binary_search(gone, index)) continue;
    const object::ElfSection& old = was.sections()[index];
    const object::ElfSection& now = is.section_at(next++, "a section");
    const auto is_loaded = [](const ElfFile& elf, const Elf64_Shdr& section) {
      return object::has_bytes(section) &&
             elf.offset_of_address(section.sh_addr) == section.sh_offset;
    };
    if (old.name != now.name || old.header.sh_addr != now.header.sh_addr ||
        ((old.header.sh_flags & SHF_ALLOC) != 0 && is_loaded(was, old.header) &&
         !is_loaded(is, now.header)) ||
        (old.header.sh_type == SHT_DYNSYM ? !same_symbols(was, old, is, now)
                                          : was.content(old).text() != is.content(now).text()))
      throw InputError("section {} differs", old.name);
  }
  if (is.why_unloadable() != was.why_unloadable()) throw InputError("{}", is.why_unloadable());
}

void verify_verdict(const Device& gpu, const compat::Judgement& was, const compat::Judgement& is) {
  if (was.verdict == is.verdict) return;
  const std::string reason = findings::reason_of(is);
  throw InputError("on {} it was {}, and would be {}{}{}", gpu.name, name_of(was.verdict),
                   name_of(is.verdict), reason.empty() ? "" : ": ", reason);
}

void verify_judgement(const std::vector<Binary>& before, const std::vector<Binary>& after,
                      const Context& context) {
  // With no GPUs named, every generation is kept.
  const auto judge = [&](const std::vector<Binary>& binaries) {
    return findings::check({.binaries = binaries},
                           {.settings = {context.options.gpus}, .device_only = true},
                           context.catalog);
  };
  const auto details = [](const findings::Report& report) {
    std::vector<std::array<std::size_t, 3>> counts;
    counts.reserve(report.results.size());
    for (const compat::Result& result : report.results) {
      const compat::ModuleCounts& modules = result.judgement.modules;
      counts.push_back({modules.native, modules.jit, modules.missing});
    }
    std::vector<std::tuple<Severity, FindingCode, std::vector<std::string>>> alarms;
    for (const Finding& finding : report.findings) {
      if (finding.severity != Severity::note)
        alarms.emplace_back(finding.severity, finding.code, finding.gpus);
    }
    return std::pair(counts, alarms);
  };
  const findings::Report was = judge(before);
  const findings::Report is = judge(after);
  for (std::size_t index = 0; index < std::min(was.results.size(), is.results.size()); ++index)
    verify_verdict(was.results[index].gpu, was.results[index].judgement,
                   is.results[index].judgement);
  if (details(was) != details(is)) throw InputError("`check` would judge it differently");
}

}  // namespace gpuship::slim
