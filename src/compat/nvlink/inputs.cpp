#include "compat/nvlink/inputs.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::nvlink {
namespace {

bool is_link_input(const Module& module) {
  return module.vendor == Vendor::nvidia &&
         (module.role == Role::prelink || module.role == Role::loose);
}

// nvcc lists the kernels that an object's host code names, those with external linkage apart.
std::optional<std::vector<std::string>> launches_of(const object::Program& program) {
  std::optional<std::vector<std::string>> patterns;
  for (const object::Program::Section& section : program.sections) {
    if (section.name != ".nvHRKE" && section.name != ".nvHRKI") continue;
    if (!patterns) patterns.emplace();
    for (const std::string_view pattern : split(section.content.text(), {"\0", 1}))
      patterns->emplace_back(pattern);
  }
  return patterns;
}

bool has_relocatable_object(const Inventory& inventory) {
  return std::ranges::any_of(inventory.binaries, [&](const Binary& binary) {
    return binary.archive.empty() &&
           (binary.format == FileFormat::object || binary.path == inventory.artifact) &&
           std::ranges::any_of(binary.modules, is_link_input);
  });
}

}  // namespace

bool Job::archives_only() const {
  return std::ranges::all_of(units, &Unit::in_archive);
}

Collector::ImageKey Collector::key_of(const Binary& binary, const Module& module,
                                      const Image& image) {
  return {binary.path, module.offset, &image - module.images.data()};
}

scan::Options Collector::scan_options(const Limits& limits) {
  scan::Options options{limits};
  options.wants = [](const Module& module, const Image&) { return is_link_input(module); };
  options.on_decoded = [this](const Binary& binary, const Module& module, const Image& image,
                              Bytes decoded) {
    nvidia::Symbols symbols = image.kind == ImageKind::cubin ? nvidia::read_cubin_symbols(decoded)
                                                             : nvidia::read_ptx_symbols(decoded);
    const std::scoped_lock lock(mutex_);
    symbols_[key_of(binary, module, image)] = std::move(symbols);
  };
  options.on_host_file = [this](const std::string& path, const object::Program& program) {
    if (program.kind != object::Program::Kind::object) return;
    const std::scoped_lock lock(mutex_);
    launches_[path] = launches_of(program);
  };
  return options;
}

void Collector::add_binary(const Binary& binary, bool named, Job& job) const {
  // A shared library may still hold what went into its own link.
  const bool takes_part = binary.host.empty() ? named : binary.format == FileFormat::object;
  const std::size_t before = job.units.size();
  for (const Module& module : binary.modules) {
    if (!takes_part || !is_link_input(module)) continue;
    Unit unit{&binary, &module};
    bool relocatable = true;
    for (const Image& image : module.images) {
      const auto found = symbols_.find(key_of(binary, module, image));
      unit.symbols.push_back(found == symbols_.end() ? nullptr : &found->second);
      relocatable = relocatable && (found == symbols_.end() || found->second.relocatable);
    }
    if (relocatable) job.units.push_back(std::move(unit));
  }
  if (job.units.size() == before && (takes_part || named)) job.without_rdc.insert(file_of(binary));
}

std::vector<std::string> Collector::launched_by(const std::vector<std::string>& inputs) const {
  std::vector<std::string> launched;
  for (const std::string& input : inputs) {
    for (auto at = launches_.lower_bound(input);
         at != launches_.end() && at->first.starts_with(input); ++at) {
      const auto& [path, patterns] = *at;
      if (path != input && NestedPath(path).inside(input) == path) continue;
      if (!patterns) return {};
      launched.insert(launched.end(), patterns->begin(), patterns->end());
    }
  }
  return launched;
}

std::vector<Job> Collector::jobs(const std::vector<Inventory>& inventories) const {
  const bool has_objects = std::ranges::any_of(inventories, has_relocatable_object);
  std::vector<Job> jobs(1);
  std::set<std::string> archives;
  for (const Inventory& inventory : inventories) {
    const bool is_archive =
        !inventory.binaries.empty() && inventory.binaries.front().archive == inventory.artifact;
    // nvlink reads an archive once, however often it is named.
    if (is_archive && !archives.insert(real_path(inventory.artifact)).second) continue;
    bool joined = inventory.binaries.empty();
    for (const Binary& binary : inventory.binaries) {
      const bool alone = !has_objects && !is_archive && !binary.archive.empty();
      if (alone && archives.insert(binary.archive).second) jobs.push_back({{binary.archive}});
      add_binary(binary, binary.path == inventory.artifact, alone ? jobs.back() : jobs.front());
      joined = joined || !alone;
    }
    if (joined) jobs.front().inputs.push_back(inventory.artifact);
  }
  std::erase_if(jobs, [](const Job& job) { return job.units.empty(); });
  for (Job& job : jobs) {
    const auto is_loose = [](const Unit& unit) { return unit.module->role == Role::loose; };
    if (!job.archives_only() && std::ranges::none_of(job.units, is_loose))
      job.launched = launched_by(job.inputs);
  }
  return jobs;
}

}  // namespace gpuship::nvlink
