#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "model/inventory.h"

namespace gpuship::compat {

// A module as it is judged. For -rdc code that is each source file's pre-link container, which
// loads or fails together with the device link that it went into.
struct Part {
  const Binary* binary = nullptr;
  const Module* module = nullptr;
  // Indexes into Library::links. More than one means that we could not tell which it is.
  std::vector<std::size_t> links;
};

// What gets one verdict: a host file, a static archive, or a package's loose per-target files.
struct Library {
  std::string path;
  std::string host;
  Vendor vendor = Vendor::nvidia;  // a file with code for both is two libraries
  bool windows = false;
  std::vector<const Binary*> binaries;
  bool alternatives = false;  // loose files, of which host code picks the one that fits
  const Package* package = nullptr;
  const catalog::VendorFile* vendor_file = nullptr;

  std::vector<Part> parts;  // the modules that hold code and that the driver is given on every GPU
  std::vector<Part> prelinks;
  std::vector<const Module*> links;
  std::vector<const Module*> host_picked;
  std::size_t module_count = 0;

  std::optional<Version> toolkit;  // the newest that built any of it
  unsigned runtime_major = 0;      // of the CUDA or HIP runtime that its host code uses; 0 if none
};

// Files whose modules are all empty are left out, as files without GPU code.
std::vector<Library> group_libraries(const std::vector<const Binary*>& binaries,
                                     const catalog::Catalog& catalog, const Owners& owners = {});

// auditwheel and delvewheel put other projects' libraries into a folder of their own.
bool is_bundled(const Library& library);

std::vector<const Module*> modules_of(const std::vector<const Part*>& parts);
std::vector<const Module*> modules_of(const Library& library);

}  // namespace gpuship::compat
