#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"
#include "compat/catalog/builds.h"
#include "compat/catalog/loading.h"
#include "model/device.h"
#include "model/finding_code.h"

namespace gpuship::catalog {

// docs/catalog.md describes each field; the rows are in data/.
struct Capability {
  unsigned sm = 0;
  std::string generation;
  Version first_cuda;
  std::optional<Version> first_compiler;
  std::optional<Version> last_cuda;
  std::optional<unsigned> last_driver;
  std::optional<Version> last_runtime;
  bool jetson = false;
  std::vector<unsigned> disputed_targets;
  std::string dispute;
  std::string note;
  std::string source;

  Version first_toolkit() const { return first_compiler.value_or(first_cuda); }
  bool built_by(Version toolkit) const {
    return toolkit >= first_toolkit() && toolkit <= last_cuda.value_or(toolkit);
  }
};

struct Chip {
  Target target;  // with the modes that it usually runs in
  std::string generation;
  std::vector<std::string> features;
  std::string generic;
  std::string stand_in;
  Version first_rocm;
  std::optional<Version> last_rocm;
  std::string source;
};

struct Product {
  std::string name;   // "rtx4090"
  std::string label;  // "RTX 4090"
  std::vector<std::string> aliases;
  unsigned sm = 0;
  Target amd;
  std::string host;
  std::string source;

  Vendor vendor() const { return amd.chip.empty() ? Vendor::nvidia : Vendor::amd; }
  bool has_architecture_of(const Device& gpu) const {
    return sm == gpu.sm && amd.chip == gpu.amd.chip;
  }
};

// A name that GPUs of several architectures have.
struct SharedName {
  std::string name;
  std::vector<std::string> gpus;
  std::string source;
};

// A cloud's instance types with one kind of GPU.
struct Instance {
  std::string pattern;  // "p5.*"
  std::string gpu;
  std::string host;
  std::string source;
};

struct ProductLine {
  std::string name;
  std::vector<std::string> products;  // patterns for their labels
  std::vector<std::string> brands;
  bool forward_driver = false;
};

struct Release {
  Version cuda;
  Version ptx;
  DriverVersion driver;
  std::optional<DriverVersion> windows_driver;
  std::string source;

  // From CUDA 13 both systems have the same branches, and NVIDIA names no Windows release.
  DriverVersion driver_for(bool windows) const {
    return windows ? windows_driver.value_or(driver.whole_branch()) : driver;
  }
};

struct JetPack {
  Version version;
  Version cuda;
  std::vector<unsigned> capabilities;
  std::optional<DriverVersion> driver;
  std::string source;
};

// A vendor's library, as far as its file's name shows it.
struct VendorFile {
  std::string name;
  std::vector<std::string> files;  // patterns for library_stem
  std::string feature;             // if programs that link it need it for this alone
  std::string in_kernels;          // a word by which its kernels show where it is linked statically
};

struct Explanation {
  std::string code;
  std::string severity;
  std::string summary;
  std::string meaning;
  std::string users_see;
  std::string users_see_amd;  // where HIP says it otherwise
  std::string fix;

  const std::string& users_see_on(Vendor vendor) const {
    return vendor == Vendor::amd && !users_see_amd.empty() ? users_see_amd : users_see;
  }
};

struct Catalog {
  std::vector<Capability> capabilities;  // each of these three oldest first
  std::vector<Release> releases;
  std::vector<JetPack> jetpacks;
  std::vector<Chip> chips;
  std::vector<Product> products;
  std::vector<ProductLine> product_lines;
  std::map<std::string, Version, std::less<>> rocm_features;  // the first release that has each
  std::vector<SharedName> shared_names;
  std::vector<Instance> instances;
  std::vector<Explanation> explanations;
  std::vector<Platform> platforms;
  std::vector<Component> components;
  std::vector<VendorLibrary> libraries;
  std::vector<LibraryRelease> library_releases;
  std::vector<VendorFile> vendor_files;
  std::vector<Framework> frameworks;
  std::vector<FrameworkPreload> framework_preloads;
  std::vector<SameCuda> same_cuda;
  std::vector<FrameworkBuild> framework_builds;
  std::vector<LibrarySource> library_sources;
  std::vector<Symptom> symptoms;

  const Capability* capability(unsigned sm) const;
  const Chip* chip(std::string_view name) const;
  // By the name of a library's file.
  const VendorFile* vendor_file(std::string_view name) const;
  const LibrarySource* library_source(std::string_view name) const;
  // By the name that pip or conda has for it.
  const Framework* framework(std::string_view package) const;
  const Explanation& explanation(FindingCode code) const;
  // The first release that is at least `cuda`, or that knows `ptx`. Null if it is too new.
  const Release* release_from(Version cuda) const;
  const Release* release_for_ptx(Version ptx) const;
  const JetPack* jetpack_from(unsigned sm, Version cuda) const;

  // A capability that no row knows gets the general rules.
  Device device(unsigned sm) const;
  // Modes that `target` leaves open are those that the chip usually runs in.
  Device device(const Target& target) const;
  Device device(const Product& product) const;
  std::vector<Device> every_architecture() const;
  // Whether any product has that GPU's architecture.
  bool is_sold(const Device& gpu) const;
};

// The built-in tables, then the user's files; a row replaces an earlier one with the same key.
// Throws CommandError, naming file and line.
Catalog load_catalog(const std::vector<std::string>& user_files = {});

}  // namespace gpuship::catalog
