#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"
#include "model/container_image.h"
#include "model/name_pool.h"
#include "model/package.h"
#include "model/symbols.h"
#include "model/system.h"

// What a scan found, as plain data: Inventory > Package > Binary > Module > Image > Kernel.
namespace gpuship {

enum class Vendor : std::uint8_t { nvidia, amd };
inline constexpr std::array kVendors = {Vendor::nvidia, Vendor::amd};

enum class Variant : std::uint8_t { plain, family, specific };  // sm_100, sm_100f, sm_100a
enum class Feature : std::uint8_t { any, off, on };             // gfx90a, :xnack-, :xnack+

struct Target {
  unsigned sm = 0;  // compute capability 9.0 is 90; 0 for AMD
  Variant variant = Variant::plain;
  std::string chip;  // "gfx90a", "gfx11-generic", "amdgcnspirv"; empty for NVIDIA
  Feature sramecc = Feature::any;
  Feature xnack = Feature::any;

  auto operator<=>(const Target&) const = default;
};

inline Vendor vendor_of(const Target& target) {
  return target.chip.empty() ? Vendor::nvidia : Vendor::amd;
}

enum class ImageKind : std::uint8_t { cubin, ptx, lto, tile, amdgpu, spirv, bitcode, unknown };
enum class Compression : std::uint8_t { none, lz4, zstd, zlib, xz };

// What a kernel's instructions do. All but the first two are stubs.
enum class Body : std::uint8_t {
  unknown,
  real,
  empty,
  complains,  // only prints, or traps under a condition
  traps,
};

inline bool is_stub(Body body) {
  return body > Body::real;
}

struct Kernel {
  std::string_view name;  // mangled; the bytes are in the inventory's NamePool
  // PTX and SPIR-V have none of these until they are compiled.
  std::optional<std::uint64_t> code_bytes;
  std::optional<std::uint32_t> registers;     // AMD: vector registers
  std::optional<std::uint64_t> shared_bytes;  // AMD: LDS
  // AMD only.
  std::optional<std::uint32_t> scalar_registers;
  std::optional<std::uint32_t> spills;  // of vector and scalar registers together
  std::optional<std::uint32_t> scratch_bytes;

  Body body = Body::unknown;
  // Its instructions in the decoded image; for PTX, its text.
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint32_t checksum = 0;  // of those, once measured
};

// The functions and variables that relocatable code shares with other inputs of its link.
struct Linkage {
  std::vector<std::string_view> defined;
  std::vector<std::string_view> needed;
};

// Where an image's bytes are. The images of a compressed bundle or a --concat pack share one.
struct Payload {
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t decoded_bytes = 0;
  Compression compression = Compression::none;
  std::optional<std::uint64_t> packed_at;  // of this image, in the decoded payload
};

// What `size` learns from an image's bytes.
struct Measures {
  std::uint64_t debug_bytes = 0;  // decoded
  double debug_share = 0;         // of the image once it is compressed
  std::uint32_t checksum = 0;     // of the decoded image
  double zstd_ratio = 1;          // on a sample; 1 if it is not worth trying
};

struct Image {
  ImageKind kind = ImageKind::unknown;
  Target target;
  Payload payload;
  std::uint64_t stored_bytes = 0;  // for a packed image, its share of the payload
  std::uint64_t decoded_bytes = 0;
  bool debug = false;
  bool has_functions = false;
  bool without_kernels =
      false;  // smaller than any image of the module that has kernels, and has none
  std::optional<Version> ptx_isa;
  std::optional<Version> toolkit;  // of a cubin that was decoded
  unsigned cubin_abi = 0;
  unsigned code_object_version = 0;  // AMD; 0 until its ELF header has been seen
  unsigned ccob_version = 0;         // of the compressed bundle that it is in
  bool in_kpack = false;
  Linkage linkage;                             // only in the inputs of a device link
  std::string not_understood;                  // what about it is new to us, if anything
  std::optional<std::vector<Kernel>> kernels;  // nothing if it was not decoded
  std::optional<Measures> measures;
  // In PTX that is the fallback of newer `a` or `f` code: its stubs that do work there.
  std::vector<std::string_view> stubbed;
  std::uint64_t deflated_bytes = 0;  // an estimate, if it is in a package and was measured
};

// How a module gets to the driver.
enum class Role : std::uint8_t {
  registered,   // by the CUDA runtime, when the file loads
  linked,       // the same, and made by a device link (-rdc)
  prelink,      // an input of a device link
  host_picked,  // only if the file's own code hands it over
  loose,        // it is the whole file
  kpack_ref,    // registered, but its images were moved to kpack archives
  kpack_entry,  // such images, for one archive's targets
};

// `functions` is relocatable code without kernels, which others can link against.
enum class Content : std::uint8_t { unread, kernels, functions, nothing };

// The per-target versions of one source file. The driver picks one image for each module.
struct Module {
  Vendor vendor = Vendor::nvidia;
  std::string section;
  std::uint64_t offset = 0;
  Role role = Role::registered;
  Content content = Content::unread;
  std::string source;  // the source file (nvcc -lineinfo or -G), or the key in kpack archives
  std::vector<Image> images;
  // Those of its smallest image that has any. Read only where a verdict can depend on them.
  std::vector<std::string_view> kernel_names;
  Linkage linkage;                         // from the same image
  std::uint64_t bytes = 0;                 // of its container, with headers and padding
  std::shared_ptr<const Module> original;  // as it was before `slim` removed images
  std::vector<Target> kpack_gaps;          // of the kpack archives on its path that lack it
};

// What its targets say about the builder's intent is read from this. What loads is not.
inline const Module& as_built(const Module& module) {
  return module.original ? *module.original : module;
}
const Module& as_built(const Module&& module) = delete;

enum class FileFormat : std::uint8_t {
  library,
  executable,
  object,
  fatbin,
  cubin,
  ptx,
  bundle,
  code_object,
  kpack,
  aks2,
  other
};

struct Binary {
  std::string path;     // "pkg.whl!pkg/_C.so"
  std::string archive;  // the static archive that it is a member of, if any
  FileFormat format = FileFormat::other;
  std::string host;  // "x86-64", "aarch64"; empty for device code alone
  bool windows = false;
  std::string platform;  // of the container image that it is in, if that has several
  std::uint64_t bytes = 0;
  std::vector<std::string> needed;
  std::vector<std::string> kpack_paths;  // relative to its folder; @GFXARCH@ stands for a target
  std::vector<Module> modules;
  std::size_t member = 0;  // its place in its archive
};

// Itself, or the static archive that it is in.
inline const std::string& file_of(const Binary& binary) {
  return binary.archive.empty() ? binary.path : binary.archive;
}

// Something to say about a file that its modules, if it has any, do not show.
struct Remark {
  enum class Kind : std::uint8_t {
    unreadable,
    dangling_link,
    compiles_at_run_time,
    kernel_data,  // a file in the layout of a ROCm library; the text names the library
    unloadable,   // ld.so would refuse it
    bad_metadata,
    left_out,  // a package that would be installed too, and of which there is no wheel to read
  };

  Kind kind = Kind::unreadable;
  std::string path;
  std::string text;
  std::string fix;  // where the usual one does not apply
};

// A compiler of NVIDIA's that a package ships.
struct Compiler {
  enum class Kind : std::uint8_t { ptxas, nvrtc };

  Kind kind = Kind::ptxas;
  Version release;

  auto operator<=>(const Compiler&) const = default;
};

// How a shared library or an executable, with or without GPU code, finds the libraries it uses.
struct Loadable {
  std::string path;
  std::string host;
  bool windows = false;
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> opened;  // may be loaded later: delayed imports, names in its strings
  std::vector<std::string> search_paths;
  bool passes_paths_on = false;  // DT_RPATH serves the libraries below it too; DT_RUNPATH does not
  std::string compatibility_note;  // the JSON in a forward-compatible libcuda
  PythonUse use;
  std::optional<Compiler> compiler;  // that it is
  std::optional<Version> glibc;      // the oldest that it loads with

  // A saved listing has none of these.
  bool is_program = false;
  std::vector<std::string> delayed;  // those of `opened` that Windows loads at the first call
  // Of a GPU library that is only a front, as libcudnn.so.8 is: the libraries that do its work.
  std::vector<std::string> parts;
  std::vector<VersionNeed> version_needs;
  std::shared_ptr<const Symbols> symbols;   // if the scan was asked for them
  std::uint64_t symbol_bytes = 0;           // of its symbol table and debug data
  std::uint64_t deflated_symbol_bytes = 0;  // as for an image

  // The name by which other files ask for it. A DLL has no soname.
  std::string_view link_name() const;
};

// A file as it is installed: a member of a package, or a file on disk.
struct InstalledFile {
  std::string path;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> download_bytes;  // where a package compresses each file by itself
  std::string package;                          // the title of the installed one that lists it
};

struct Inventory {
  std::string artifact;          // the input, as it was named
  std::vector<Binary> binaries;  // only those with GPU code
  std::vector<Remark> remarks;
  std::shared_ptr<NamePool> names;
  std::vector<Loadable> loadables;
  std::vector<InstalledFile> files;
  std::optional<std::uint64_t> download_bytes;  // of the input, unless it is a folder
  std::vector<ImageDemands> container_images;
  std::vector<Package> packages;  // only those with host or GPU code
  // A saved listing has none of these.
  std::vector<Package> other_packages;  // the Python distributions without such code
  std::vector<FileConflict> file_conflicts;
  std::vector<System> systems;  // of its container images
  // It is a package and its pins. An installer would add more, so a library may be missing.
  bool is_partial = false;
};

std::uint64_t installed_bytes(const Inventory& inventory);
bool is_package_name(std::string_view path);
// The archives at the top of a folder of packages, such as dist/.
std::vector<InstalledFile> packages_in(const Inventory& inventory);
// "linux-64", "linux-aarch64", "win-64", "win-arm64"; empty without a host.
std::string platform_name(std::string_view host, bool windows);
// The platforms of its host files with GPU code, or else of all its host files.
std::vector<std::string> platforms_of(const Inventory& inventory);

// Machine code, PTX and SPIR-V that we understand. LTO-IR is obfuscated.
bool can_decode(const Image& image);

bool has_one_architecture(const Module& module);

// Machine code beside it has the same kernels, and such PTX is a quarter of what a large library
// decodes to.
bool repeats_a_cubin(const Module& module, const Image& image);
// The image's kernels, or those of the cubin that it repeats. Null if neither was decoded.
const std::vector<Kernel>* kernels_of(const Module& module, const Image& image);

// True if the kernels of every image that the driver can be given were read.
bool has_kernels(const Inventory& inventory);

// "sm_100f", "compute_80", "lto_80", "gfx90a:xnack+".
std::string target_name(ImageKind kind, const Target& target);
std::string target_name(const Image& image);
std::string sm_name(const Target& target);
// The reverse. Throws InputError.
Target parse_target_name(std::string_view name);
// An AMD target id such as "gfx90a:sramecc+:xnack-", if it is well formed.
std::optional<Target> parse_target_id(std::string_view text);
// Each target once: machine code first, oldest first.
std::vector<std::string> target_names(const std::vector<const Module*>& modules);
std::vector<const Module*> modules_of(const Binary& binary);
// The deepest folder or archive that holds them all.
std::string common_place(const std::vector<const Binary*>& binaries);
// "9.0".
std::string capability_text(unsigned sm);

std::string_view name_of(Vendor vendor);
std::string_view name_of(ImageKind kind);
std::string_view name_of(Compression compression);
std::string_view name_of(Role role);
std::string_view name_of(Content content);
std::string_view name_of(FileFormat format);
std::string_view name_of(Remark::Kind kind);
std::string_view name_of(Body body);
std::string_view name_of(Compiler::Kind kind);

[[noreturn]] void refuse_unknown_name(std::string_view name);

// The reverse of name_of, for the values up to `last`.
template <typename Enum>
Enum value_named(std::string_view name, Enum last) {
  for (unsigned value = 0; value <= static_cast<unsigned>(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  refuse_unknown_name(name);
}

// How much of a file's code has to be decoded for its verdict.
enum class Effort : std::uint8_t { one_kernel, sample_of_names, all };

// Until shown otherwise, a module is taken to matter.
inline bool may_hold_code(const Module& module) {
  return module.content != Content::nothing;
}

}  // namespace gpuship
