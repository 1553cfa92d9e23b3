#include "compat/loader/stand_ins.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "compat/loader/binder.h"
#include "model/library_names.h"

namespace gpuship::loader {
namespace {

using Libraries = std::map<std::string, std::string>;

// cuDNN's parts changed their names with its major version, so any part of a vendor's library
// stands for all. Under a name that auditwheel gave it, a library is nobody else's to use.
std::string other_major_of(const std::string& name, const Loadable& user, const Libraries& around,
                           const catalog::Catalog& catalog) {
  const NumberedName wanted = numbered_name(name);
  if (wanted.major.empty()) return {};
  const catalog::VendorFile* vendor = catalog.vendor_file(name);
  std::string of_vendor;
  for (const auto& [other, path] : around) {
    if (lower_case(other.substr(0, 5)) != lower_case(name.substr(0, 5))) continue;
    const NumberedName there = numbered_name(other);
    if (there.major.empty() || contains(path, ".libs/") || path == user.path) continue;
    // Another package's own copy of FFmpeg says nothing of the system's.
    if (contains(path, "-packages/") && !is_of_gpu_toolkit(name)) continue;
    const bool is_kin = vendor != nullptr && catalog.vendor_file(other) == vendor;
    if (there.stem != wanted.stem && !is_kin) continue;
    if (there.major == wanted.major) return {};
    if (there.stem == wanted.stem || of_vendor.empty()) of_vendor = path;
  }
  return of_vendor;
}

void add_delayed(Process& process, std::size_t object, const FindByHand& by_hand) {
  const Loadable& file = process.objects()[object].file();
  for (const std::string& name : file.delayed) {
    if (is_system_library(name) || process.is_given(name, file)) continue;
    const std::optional<Hit> hit = process.peek(name, object, by_hand);
    const std::optional<Found> found = hit ? std::optional(hit->found) : std::nullopt;
    Fault fault{.file = file.path, .library = name, .certain = found.has_value(), .deferred = true};
    if (found && found->file != nullptr) {
      fault.kind = Fault::Kind::undefined;
      fault.found = found->file->path;
      fault.symbols = lacking_in_dll(file, name, *found->file);
    }
    if (!found || !fault.symbols.empty()) process.objects()[object].faults.push_back(fault);
  }
}

// Of each GPU library that a file opens by name, the names that it tries. What a vendor's own
// library opens is optional, unless it is only a front for those.
std::vector<std::vector<std::string>> opened_by(const Loadable& file,
                                                const catalog::Catalog& catalog) {
  if (!file.parts.empty()) return {file.parts};
  if (catalog.vendor_file(file.link_name()) != nullptr) return {};
  std::map<const catalog::VendorFile*, std::vector<std::string>> opened;
  for (const std::string& name : file.opened | std::views::reverse) {
    const catalog::VendorFile* vendor = catalog.vendor_file(name);
    if (vendor != nullptr && vendor->feature.empty() &&
        std::ranges::count(file.delayed, name) == 0 && !numbered_name(name).major.empty())
      opened[vendor].push_back(name);
  }
  const auto lists = opened | std::views::values;
  return {lists.begin(), lists.end()};
}

void add_opened(Process& process, std::size_t object, const FindByHand& by_hand,
                const Libraries& around, const catalog::Catalog& catalog) {
  const Loadable& file = process.objects()[object].file();
  const bool is_front = !file.parts.empty();
  for (const std::vector<std::string>& names : opened_by(file, catalog)) {
    Fault fault{.file = file.path, .library = names.front(), .deferred = true};
    // A program may try several versions in turn, so one that is there will do.
    const auto is_there = [&](const std::string& name) {
      const std::optional<Hit> hit = process.peek(name, object, by_hand);
      if (!hit) return process.is_given(name, file);
      // On Linux a program may open it by a path that it builds, which no file shows.
      if ((!file.windows && !is_front) || hit->doubt != Fault::Kind::off_path ||
          hit->found.file == nullptr)
        return true;
      if (fault.found.empty()) {
        fault.kind = Fault::Kind::off_path;
        fault.library = name;
        fault.found = hit->found.file->path;
      }
      return false;
    };
    if (std::ranges::any_of(names, is_there)) continue;
    if (fault.found.empty()) fault.found = other_major_of(fault.library, file, around, catalog);
    if (!fault.found.empty() || (is_front && process.sees_system()))
      process.objects()[object].faults.push_back(fault);
  }
}

}  // namespace

void look_for_stand_ins(Process& process, std::size_t object, const FindByHand& by_hand,
                        const Inventory& input, Finder& finder, const catalog::Catalog& catalog) {
  add_delayed(process, object, by_hand);
  const Loadable& file = process.objects()[object].file();
  std::vector<Fault>& faults = process.objects()[object].faults;
  for (Fault& fault : faults) {
    if (fault.kind == Fault::Kind::missing) {
      fault.found = other_major_of(fault.library, file, finder.libraries_around(input), catalog);
      fault.certain = fault.certain || !fault.found.empty();
    } else if (fault.kind == Fault::Kind::undefined || fault.kind == Fault::Kind::too_old) {
      for (const Loadable* copy : finder.anywhere_in(input, fault.library, file)) {
        if (fault.better_copy.empty() && !fault.found.empty() && would_mend(*copy, fault))
          fault.better_copy = copy->path;
      }
    }
  }
  add_opened(process, object, by_hand, finder.libraries_around(input), catalog);
}

}  // namespace gpuship::loader
