#pragma once

#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/library.h"
#include "model/finding.h"

// What the findings of every command are made with.
namespace gpuship::findings {

using Devices = std::vector<const Device*>;

// A finding with the severity, symptom and fix that the catalog gives its code.
Finding make_finding(FindingCode code, std::string path, std::string message, const Devices& gpus,
                     const catalog::Catalog& catalog);

inline Finding as_warning(Finding finding) {
  finding.severity = Severity::warning;
  return finding;
}

// Goes on to say which code is meant. Of a whole file, the targets are enough.
void name_parts(Finding& finding, const compat::Library& library,
                const std::vector<const compat::Part*>& parts, bool whole_file);

// The largest first.
std::vector<KernelFamily> families_of(std::vector<std::string_view> kernels);
// " Kernels: a (12), b and 3 more.", or nothing.
std::string name_families(const std::vector<KernelFamily>& families, std::size_t most);

// For what could not be read or judged, whatever the GPU.
std::vector<Finding> describe_remarks(const Inventory& inventory, const catalog::Catalog& catalog);
// Adds only those for what could not be read.
void add_unreadable(const Inventory& inventory, const catalog::Catalog& catalog,
                    std::vector<Finding>& findings);

}  // namespace gpuship::findings
