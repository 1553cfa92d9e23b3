#include "commands/plan/support.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "compat/catalog/software.h"

namespace gpuship::plan {
namespace {

using catalog::LibraryRelease;
using Rows = std::vector<const LibraryRelease*>;

void add_wanted(std::string_view text, std::vector<Wanted>& all, const catalog::Catalog& catalog) {
  const std::size_t equals = text.find('=');
  const std::string_view typed = trim(text.substr(0, equals));
  std::string_view value = equals == std::string_view::npos ? "" : trim(text.substr(equals + 1));
  strip_prefix(value, "=");
  const std::optional<DottedVersion> version = DottedVersion::parse(value);
  const bool is_path = !version && equals != std::string_view::npos;
  if (is_path && !exists(std::string(value)))
    throw CommandError("--with {}: \"{}\" is neither a version nor a file or folder", typed, value);
  const catalog::VendorLibrary* known =
      is_path ? catalog::find_library(typed, catalog) : &catalog::parse_library(typed, catalog);
  const std::string name = known != nullptr ? known->name : lower_case(typed);
  const auto is_plain = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain))
    throw CommandError("--with {}: write it as NAME=PATH, with a plain word for the name", text);

  auto same = std::ranges::find(all, name, &Wanted::name);
  if (same == all.end()) {
    all.push_back({name, known != nullptr ? known->label : std::string(typed), known, version});
    same = all.end() - 1;
  } else if (is_path == same->paths.empty() || version != same->version) {
    throw CommandError("--with names {} twice; only paths can be given more than once",
                       same->label);
  }
  if (is_path) same->paths.emplace_back(value);
}

// Oldest first.
Rows rows_of(const std::string& library, std::optional<unsigned> cuda,
             const catalog::Catalog& catalog) {
  Rows rows;
  for (const LibraryRelease& row : catalog.library_releases) {
    if (row.library == library && row.cuda == cuda.value_or(row.cuda)) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, {}, &LibraryRelease::version);
  return rows;
}

const LibraryRelease* in_force(const Rows& rows, const DottedVersion& version) {
  const auto later = std::ranges::upper_bound(rows, version, {}, &LibraryRelease::version);
  return later == rows.begin() ? nullptr : later[-1];
}

bool is_for(const std::vector<std::string>& platforms, const Plan& plan) {
  return plan.options.platform == nullptr || platforms.empty() ||
         std::ranges::count(platforms, plan.options.platform->name) > 0;
}

class Judge {
 public:
  Judge(const Wanted& wanted, const Plan& plan, const catalog::Catalog& catalog)
      : wanted_(wanted),
        plan_(plan),
        toolkit_(plan.options.toolkit),
        catalog_(catalog),
        amd_(toolkit_.vendor == Vendor::amd),
        rows_(rows_of(wanted.name, amd_ ? 0 : toolkit_.version.major, catalog)),
        result_{wanted.name, wanted.label} {}

  LibraryPlan run() {
    if (wanted_.known != nullptr && wanted_.known->amd != amd_) {
      result_.absent = fmt::format("it is for {}", amd_ ? "CUDA" : "ROCm");
      result_.uses.assign(plan_.targets.size(), Use::no);
      return std::move(result_);
    }
    if (wanted_.paths.empty()) {
      look_up();
    } else {
      choose_files();
    }
    // A library for another CUDA major is still judged, since the upgrade must close its gaps too.
    for (const Served& served : plan_.gpus) {
      if (on_platform_) add_gap(served);
    }
    for (const Target& target : plan_.targets) result_.uses.push_back(use_on(target));
    return std::move(result_);
  }

 private:
  std::string version_text(const DottedVersion& version) const {
    return amd_ ? "ROCm " + version.text() : version.text();
  }

  // Among the releases for this toolkit that follow the one asked for.
  std::string first_later(const auto& test) const {
    for (const LibraryRelease* row : rows_) {
      if (version_ && row->version > *version_ && is_for(row->platforms, plan_) && test(*row))
        return version_text(row->version);
    }
    return "";
  }

  void set_absent(const std::string& what, const std::string& instead) {
    result_.absent = fmt::format("it has no build for {}{}", what,
                                 instead.empty() ? "" : "; " + instead + " has");
  }

  void look_up() {
    Rows all = rows_of(wanted_.name, std::nullopt, catalog_);
    const auto& [major, minor] = toolkit_.version;
    const auto is_later = [&](const LibraryRelease* row) {
      return row->cuda > toolkit_.version.major;
    };
    if (std::ranges::all_of(all, is_later)) {
      throw CommandError(
          "the tables on {} do not go back to CUDA {}; name its files, as in --with {}=PATH",
          wanted_.label, major, wanted_.name);
    }
    // A row without platforms only says that builds have ended.
    const auto has_ended = [](const LibraryRelease* row) { return row->platforms.empty(); };
    Rows built = rows_;
    std::erase_if(built, has_ended);
    std::erase_if(all, has_ended);
    if (all.empty()) throw CommandError("no table has a release of {}", wanted_.label);
    const DottedVersion& newest = (built.empty() ? all : built).back()->version;
    const DottedVersion version =
        wanted_.version.value_or(amd_ ? DottedVersion({major, minor}) : newest);
    version_ = version;
    const LibraryRelease* own = in_force(rows_, version);
    const bool for_toolkit = own != nullptr && !own->platforms.empty();
    const LibraryRelease* row = for_toolkit ? own : in_force(all, version);
    if (row == nullptr) {
      throw CommandError(
          "the tables on {} begin with {}; for {} name its files, as in --with {}=PATH",
          wanted_.label, version_text(all.front()->version), version_text(version), wanted_.name);
    }
    const std::string origin = amd_ && !wanted_.version ? toolkit_.text() : version_text(version);
    result_.support = {origin,
                       row->platforms,
                       row->cuda,
                       wanted_.known->device_link,
                       {row->gpus.begin(), row->gpus.end()},
                       {row->unknown_gpus.begin(), row->unknown_gpus.end()}};
    const std::string next =
        first_later([](const LibraryRelease& each) { return !each.platforms.empty(); });
    on_platform_ = is_for(row->platforms, plan_);
    if (!on_platform_) {
      set_absent(plan_.options.platform->name, next);
    } else if (!for_toolkit) {
      const bool too_new = next.empty() && !built.empty() && built.back()->version < version;
      set_absent(fmt::format("CUDA {}", major), too_new ? built.back()->version.text() : next);
    }
    if (version.series() > all.back()->version.series()) {
      result_.remarks.push_back(fmt::format("The tables on {} end with {}, which stands in for {}.",
                                            wanted_.label, version_text(all.back()->version),
                                            origin));
    }
  }

  void choose_files() {
    const auto fit = [&](const Support& each) {
      return std::pair(is_for(each.platforms, plan_), each.cuda == toolkit_.version.major);
    };
    const Support& best = *std::ranges::max_element(wanted_.from_files, {}, fit);
    result_.support = best;
    on_platform_ = is_for(best.platforms, plan_);
    if (!on_platform_) {
      result_.absent = "these files are for " + in_words(best.platforms);
    } else if (!amd_ && best.cuda != 0 && best.cuda != toolkit_.version.major) {
      result_.remarks.push_back(
          fmt::format("{} was built with CUDA {}, and may need that major's runtime.",
                      result_.title(), best.cuda));
    }
  }

  // What device code calls must link for the target, whichever GPU then runs it.
  std::string judged_as(const Served& served) const {
    const std::string target = amd_ ? served.target.chip : capability_text(served.target.sm);
    const bool unlinkable = result_.support.device_link && !result_.support.gpus.contains(target);
    return unlinkable ? target : served.gpu.architecture();
  }

  // That a table lacks a chip says nothing if the chip came later.
  bool is_beyond_tables(const Device& gpu) const {
    if (!gpu.first_rocm) return !gpu.first_cuda;
    return version_ && !rows_.empty() && *gpu.first_rocm > rows_.back()->version.series();
  }

  void add_gap(const Served& served) {
    const std::string gpu = judged_as(served);
    if (result_.support.gpus.contains(gpu)) return;
    result_.gaps.push_back(
        {served.gpu, served.target,
         result_.support.unknown_gpus.contains(gpu) || is_beyond_tables(served.gpu),
         first_later(
             [&](const LibraryRelease& row) { return std::ranges::count(row.gpus, gpu) > 0; })});
  }

  Use use_on(const Target& target) const {
    if (!result_.absent.empty()) return Use::no;
    const auto gaps = std::ranges::count(result_.gaps, target, &LibraryPlan::Gap::target);
    if (gaps == 0) return Use::yes;
    if (gaps < std::ranges::count(plan_.gpus, target, &Served::target)) return Use::partly;
    const bool unsure = std::ranges::any_of(result_.gaps, [&](const LibraryPlan::Gap& gap) {
      return gap.target == target && gap.unknown;
    });
    return unsure ? Use::unknown : Use::no;
  }

  const Wanted& wanted_;
  const Plan& plan_;
  const Toolkit& toolkit_;
  const catalog::Catalog& catalog_;
  bool amd_;
  Rows rows_;
  LibraryPlan result_;
  std::optional<DottedVersion> version_;
  bool on_platform_ = true;
};

}  // namespace

std::vector<Wanted> parse_wanted(const std::vector<std::string>& flags,
                                 const catalog::Catalog& catalog) {
  std::vector<Wanted> all;
  for (const std::string& flag : flags) {
    if (split(flag, ",; \t").empty()) throw CommandError("--with is empty");
    // A path may have a comma.
    const bool one_path = contains(flag, "=") && exists(flag.substr(flag.find('=') + 1));
    for (const std::string_view item : split(flag, one_path ? "" : ",;"))
      add_wanted(item, all, catalog);
  }
  return all;
}

std::string_view name_of(Use use) {
  constexpr std::array kNames = {"yes", "partly", "no", "unknown"};
  return kNames.at(static_cast<std::size_t>(use));
}

std::string LibraryPlan::title() const {
  if (support.origin.empty()) return label;
  if (support.origin.starts_with("ROCm ")) return label + " of " + support.origin;
  return label + (DottedVersion::parse(support.origin) ? " " : " in ") + support.origin;
}

bool LibraryPlan::is_usable() const {
  return std::ranges::any_of(uses, [](Use use) { return use <= Use::partly; });
}

LibraryPlan judge_library(const Wanted& wanted, const Plan& plan, const catalog::Catalog& catalog) {
  return Judge(wanted, plan, catalog).run();
}

}  // namespace gpuship::plan
