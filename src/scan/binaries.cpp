#include "scan/binaries.h"

#include "formats/amd/bundle.h"
#include "formats/amd/kernel_archives.h"
#include "formats/nvidia/fatbin.h"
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

}  // namespace

Binary read_binary(FileKind kind, Bytes file, const std::string& path, const Options& options,
                   const Work& work, Contents& contents) {
  Binary binary{.path = path, .bytes = file.size()};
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
      if (program.kind != object::Program::Kind::object)
        contents.loadables.push_back(describe_loadable(
            program, path, options.find_opened_libraries || !binary.modules.empty(),
            options.read_symbols));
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
  return binary;
}

}  // namespace gpuship::scan
