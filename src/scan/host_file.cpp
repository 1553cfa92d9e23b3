#include "scan/host_file.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/amd/bundle.h"
#include "formats/amd/kernel_archives.h"
#include "formats/nvidia/fatbin.h"
#include "model/placement.h"
#include "scan/embedded.h"
#include "scan/image.h"
#include "scan/slim_record.h"

namespace gpuship::scan {
namespace {

using object::Program;

// What either runtime is handed for each module; see fatbinary_section.h in the CUDA toolkit.
struct Wrapper {
  std::uint32_t magic, version;
  std::uint64_t container, extra;
};
constexpr std::uint32_t kCudaWrapper = 0x466243B1;
constexpr std::uint32_t kHipWrapper = 0x48495046;
constexpr std::uint32_t kKpackWrapper = 0x4B504948;
constexpr std::uint32_t kLinkedVersion = 2;

constexpr std::string_view kKpackSection = ".rocm_kpack_ref";

bool is_for_gpu_code(const Program::Section& section) {
  return section.name == "__nv_relfatbin" || section.name == ".nv_fatbin" ||
         section.name == ".hip_fatbin" || section.name == ".llvm.offloading";
}

std::vector<Module> read_section(const Program::Section& section, const Work& work) {
  const bool prelink = section.name == "__nv_relfatbin";
  if (prelink || section.name == ".nv_fatbin") {
    std::vector<Module> modules = nvidia::read_containers(section.content, work.budget);
    for (Module& module : modules) module.role = prelink ? Role::prelink : Role::registered;
    return modules;
  }
  if (section.name == ".hip_fatbin") return amd::read_bundles(section.content, work);
  if (section.name == ".llvm.offloading")
    return amd::read_offload_binaries(section.content, work.budget);
  std::string_view id = section.name;
  const bool bundle_entry = strip_prefix(id, amd::kBundleMagic) && !contains(id, "-nvptx");
  return section.data && !bundle_entry && section.name != kSlimRecordSection
             ? find_embedded(section.content, work)
             : std::vector<Module>();
}

void add_modules(const std::vector<const Program::Section*>& sections, const Work& work,
                 Binary& binary) {
  std::vector<std::vector<Module>> found(sections.size());
  work.pool.for_each(found.size(), [&](std::size_t index) {
    const Program::Section& section = *sections[index];
    found[index] = at_place([&] { return fmt::format("section {}", section.name); },
                            [&] { return read_section(section, work); });
    for (Module& module : found[index]) module.section = section.name;
  });
  for (std::vector<Module>& part : found)
    std::ranges::move(part, std::back_inserter(binary.modules));
}

// An object from `hipcc -fgpu-rdc` has a section for each target, named after its bundle entry.
void add_unbundled_module(const Program& program, std::vector<Module>& modules) {
  Module module{
      .vendor = Vendor::amd, .section = std::string(amd::kBundleMagic), .role = Role::prelink};
  for (const Program::Section& section : program.sections) {
    std::string_view id = section.name;
    if (!strip_prefix(id, amd::kBundleMagic) || section.content.empty()) continue;
    if (auto image = amd::describe_entry(id, section.content)) {
      if (module.images.empty()) module.offset = section.content.origin();
      module.images.push_back(placed(std::move(*image), section.content));
    }
  }
  if (!module.images.empty()) modules.push_back(std::move(module));
}

bool holds_wrappers(const Program::Section& section) {
  return section.name == ".nvFatBinSegment" || section.name == ".hipFatBinSegment";
}

std::vector<std::pair<std::uint64_t, Wrapper>> read_wrappers(Bytes section) {
  std::vector<std::pair<std::uint64_t, Wrapper>> wrappers;
  for (std::uint64_t at = 0; section.holds(at, sizeof(Wrapper));) {
    const auto wrapper = section.read<Wrapper>(at, "a fatbin wrapper");
    const bool known = wrapper.magic == kCudaWrapper || wrapper.magic == kHipWrapper ||
                       wrapper.magic == kKpackWrapper;
    if (known) wrappers.emplace_back(at, wrapper);
    at += known ? sizeof(Wrapper) : sizeof(std::uint64_t);
  }
  return wrappers;
}

// Wrappers tell which modules a device link made, and reach registered ones in any section.
void apply_wrappers(const Program& program, std::size_t section, std::vector<Module>& modules,
                    std::set<std::uint32_t>& kpack_indexes) {
  std::vector<std::uint64_t> fields;
  std::vector<bool> linked;
  for (const auto& [at, wrapper] : read_wrappers(program.sections[section].content)) {
    if (wrapper.magic == kKpackWrapper) {
      kpack_indexes.insert(static_cast<std::uint32_t>(wrapper.extra));
    } else {
      fields.push_back(at + offsetof(Wrapper, container));
      linked.push_back(wrapper.magic == kCudaWrapper && wrapper.version == kLinkedVersion);
    }
  }
  const auto targets = program.follow_pointers(section, fields);
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const std::optional<std::uint64_t>& target = targets[index];
    if (!target) continue;
    const auto module = std::ranges::lower_bound(modules, *target, {}, &Module::offset);
    if (module == modules.end() || module->offset != *target) {
      throw InputError("the module registered at offset {:#x} is no sound fatbin: corrupt",
                       *target);
    }
    if (module->role == Role::prelink || module->role == Role::linked) continue;
    module->role = linked[index] ? Role::linked : Role::registered;
  }
}

// Without one, what the file's own code hands to the driver may be all that it has.
bool shows_a_kernel(const Program& program, const std::vector<Module>& modules) {
  return !program.file.empty() && std::ranges::any_of(modules, [&](const Module& module) {
    return !module.images.empty() && can_decode(module.images.front()) &&
           start_shows_kernel(program.file, module.images.front());
  });
}

bool has_all_registered(const Program& program, const std::vector<Module>& modules) {
  std::set<std::uint64_t> offsets;
  for (const Module& module : modules) offsets.insert(module.offset);
  return std::ranges::all_of(wrapper_pointers(program), [&](const WrapperPointer& pointer) {
    return offsets.contains(pointer.container);
  });
}

void add_kpack_modules(const Program& program, const std::set<std::uint32_t>& indexes,
                       Binary& binary) {
  if (indexes.empty()) return;
  const auto section = std::ranges::find(program.sections, kKpackSection, &Program::Section::name);
  if (section == program.sections.end())
    throw InputError("its code was moved to kpack archives, but it has no section {}",
                     kKpackSection);
  amd::KpackReference reference = amd::read_kpack_reference(section->content);
  binary.kpack_paths = std::move(reference.search_paths);
  for (const std::uint32_t index : indexes) {
    binary.modules.push_back({.vendor = Vendor::amd,
                              .section = std::string(kKpackSection),
                              .offset = section->content.origin(),
                              .role = Role::kpack_ref,
                              .source = fmt::format("{}#{}", reference.name, index)});
  }
}

}  // namespace

void read_host_file(const Program& program, const Work& work, Binary& binary,
                    const Options& options) {
  binary.format = program.kind == Program::Kind::object ? FileFormat::object : FileFormat::library;
  if (program.kind == Program::Kind::executable) binary.format = FileFormat::executable;
  binary.host = program.cpu;
  binary.windows = program.windows;
  binary.needed = program.needed;

  // kpack cuts whole pages out of .hip_fatbin and may leave the rest behind.
  const bool emptied =
      std::ranges::count(program.sections, kKpackSection, &Program::Section::name) > 0;
  std::vector<const Program::Section*> usual;
  std::vector<const Program::Section*> others;
  std::uint64_t total = 0;
  for (const Program::Section& section : program.sections) {
    total += section.content.size();
    if (total > binary.bytes) throw InputError("the sections overlap: corrupt");
    if (section.content.size() >= 16 && !(emptied && section.name == ".hip_fatbin") &&
        !(options.for_verdicts && section.instructions))
      (is_for_gpu_code(section) ? usual : others).push_back(&section);
  }
  add_modules(usual, work, binary);
  // Each wrapper has to lead to a module, and one may be in any section.
  if (!options.effort || options.effort(binary.path, binary.modules) == Effort::all ||
      !shows_a_kernel(program, binary.modules) || !has_all_registered(program, binary.modules))
    add_modules(others, work, binary);
  add_unbundled_module(program, binary.modules);
  std::ranges::stable_sort(binary.modules, {}, &Module::offset);

  std::set<std::uint32_t> kpack_indexes;
  for (std::size_t index = 0; index < program.sections.size(); ++index) {
    if (holds_wrappers(program.sections[index]))
      apply_wrappers(program, index, binary.modules, kpack_indexes);
  }
  add_kpack_modules(program, kpack_indexes, binary);
  for (const Program::Section& section : program.sections) {
    if (section.name != kSlimRecordSection) continue;
    at_place([] { return fmt::format("section {}", kSlimRecordSection); },
             [&] { apply_slim_record(section.content, binary.modules, work); });
  }
}

std::vector<WrapperPointer> wrapper_pointers(const Program& program) {
  std::vector<WrapperPointer> pointers;
  for (std::size_t index = 0; index < program.sections.size(); ++index) {
    const Program::Section& section = program.sections[index];
    if (!holds_wrappers(section)) continue;
    std::vector<std::uint64_t> fields;
    for (const auto& [at, wrapper] : read_wrappers(section.content))
      fields.push_back(at + offsetof(Wrapper, container));
    const auto targets = program.follow_pointers(index, fields);
    for (std::size_t each = 0; each < fields.size(); ++each) {
      if (const auto& target = targets[each])
        pointers.push_back({section.content.origin() + fields[each], *target});
    }
  }
  return pointers;
}

std::optional<std::string_view> run_time_compiler(const Program& program, std::string_view path,
                                                  bool search_data) {
  if (program.kind == Program::Kind::executable && base_name(path).starts_with("ptxas"))
    return "ptxas";
  for (const Program::Section& section : program.sections) {
    const std::string_view text = section.content.text();
    // LLVM alone has this target too. What hands the driver a module means to use it.
    if (search_data && (section.name == ".rodata" || section.name == ".rdata") &&
        contains(text, "cuModuleLoadData") &&
        (contains(text, "nvptx64-nvidia") || contains(text, ".address_size 64")))
      return "Its own compiler";
    if (!section.names || !contains(text, {"rtcCompileProgram\0", 18})) continue;
    if (contains(text, "nvrtcCompileProgram")) return "NVRTC";
    if (contains(text, "hiprtcCompileProgram")) return "hipRTC";
  }
  return std::nullopt;
}

}  // namespace gpuship::scan
