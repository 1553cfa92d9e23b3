#include "scan/binaries.h"

#include <map>

#include "base/nested_path.h"
#include "formats/amd/bundle.h"
#include "formats/amd/kernel_archives.h"
#include "formats/codec/encode.h"
#include "formats/nvidia/fatbin.h"
#include "formats/object/host_symbols.h"
#include "scan/embedded.h"
#include "scan/host_file.h"
#include "scan/image.h"
#include "scan/loadable.h"

namespace gpuship::scan {
namespace {

void set_loose(Binary& binary, FileFormat format, std::vector<Module> modules) {
  binary.format = format;
  binary.modules = std::move(modules);
  for (Module& module : binary.modules) module.role = Role::loose;
}

void set_loose(Binary& binary, FileFormat format, const Image& image) {
  set_loose(binary, format, {Module{.vendor = vendor_of(image.target), .images = {image}}});
}

// The images of one target compress alike, and unlike those that are compressed already.
void measure_download(Bytes file, Binary& binary, const Work& work) {
  std::map<std::pair<std::string, Compression>, std::vector<Image*>> alike;
  for (Module& module : binary.modules) {
    for (Image& image : module.images)
      alike[{target_name(image), image.payload.compression}].push_back(&image);
  }
  std::vector<const std::vector<Image*>*> groups;
  groups.reserve(alike.size());
  for (const auto& [key, images] : alike) groups.push_back(&images);
  work.pool.for_each(groups.size(), [&](std::size_t index) {
    Splice all;
    for (const Image* image : *groups[index])
      all.add(file.from(std::min(image->payload.offset, file.size()), "an image")
                  .first(image->stored_bytes));
    const double ratio = static_cast<double>(codec::estimate_deflated(all, work.workspace)) /
                         static_cast<double>(std::max<std::uint64_t>(all.size(), 1));
    for (Image* image : *groups[index])
      image->deflated_bytes =
          static_cast<std::uint64_t>(ratio * static_cast<double>(image->stored_bytes));
  });
}

std::uint64_t deflated_symbol_bytes(Bytes file, const Work& work) {
  const object::ElfFile elf(file);
  Splice all;
  for (const std::size_t index : object::host_symbol_sections(elf))
    all.add(elf.content(elf.sections()[index]));
  return codec::estimate_deflated(all, work.workspace);
}

}  // namespace

Binary read_binary(FileKind kind, Bytes file, const std::string& path, const Options& options,
                   const Work& work, Contents& contents) {
  Binary binary{.path = path, .bytes = file.size()};
  const bool is_download = options.wants && options.measure && NestedPath(path).archive() != path;
  switch (kind) {
    case FileKind::host_elf:
    case FileKind::host_coff: {
      const object::Program program = kind == FileKind::host_elf ? object::read_elf_program(file)
                                                                 : object::read_coff_program(file);
      read_host_file(program, work, binary, options);
      if (options.on_host_file) options.on_host_file(path, program);
      // A compiler that is called from a file with kernels is no way around those.
      const bool is_moot = options.for_verdicts &&
                           std::ranges::count(binary.modules, Role::registered, &Module::role) > 0;
      if (const auto compiler =
              is_moot ? std::nullopt : run_time_compiler(program, path, binary.modules.empty())) {
        contents.remarks.push_back(
            {Remark::Kind::compiles_at_run_time, path, std::string(*compiler)});
      }
      if (!program.why_unloadable.empty())
        contents.remarks.push_back({Remark::Kind::unloadable, path, program.why_unloadable});
      if (program.kind == object::Program::Kind::object) break;
      Loadable& loadable = contents.loadables.emplace_back(
          describe_loadable(program, path, options.find_opened_libraries || !binary.modules.empty(),
                            options.read_symbols));
      if (binary.modules.empty()) loadable.parts = parts_of(program, loadable.link_name());
      if (is_download && program.symbol_bytes > 0)
        loadable.deflated_symbol_bytes = deflated_symbol_bytes(file, work);
      break;
    }
    case FileKind::cubin:
      set_loose(binary, FileFormat::cubin, read_loose_elf(file));
      break;
    case FileKind::code_object:
      set_loose(binary, FileFormat::code_object, read_loose_elf(file));
      break;
    case FileKind::ptx:
      set_loose(binary, FileFormat::ptx, read_loose_ptx(file));
      break;
    case FileKind::fatbin:
      set_loose(binary, FileFormat::fatbin, nvidia::read_containers(file, work.budget));
      break;
    case FileKind::bundle:
      set_loose(binary, FileFormat::bundle, amd::read_bundles(file, work));
      break;
    case FileKind::kpack:
      binary.format = FileFormat::kpack;
      binary.modules = amd::read_kpack(file, work.budget);
      break;
    case FileKind::aks2:
      binary.format = FileFormat::aks2;
      binary.modules = {amd::read_aks2(file, work)};
      break;
    default:
      binary.modules = find_embedded(file, work);
  }
  if (is_download) measure_download(file, binary, work);
  return binary;
}

}  // namespace gpuship::scan
