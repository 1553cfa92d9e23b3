#include "compat/nvlink/predict.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compat/nvidia.h"

namespace gpuship::nvlink {
namespace {

std::optional<Version> newest_toolkit(const Job& job, bool of_objects,
                                      const catalog::Catalog& catalog) {
  std::optional<Version> newest;
  for (const Unit& unit : job.units) {
    // Whoever wrote a loose PTX file chose its version freely.
    if (of_objects && (unit.in_archive() || unit.binary->format == FileFormat::ptx)) continue;
    for (const Image& image : unit.module->images) {
      newest = std::max(newest, compat::toolkit_of(image, catalog));
      for (const catalog::Release& release : catalog.releases) {
        if (of_objects && release.ptx == image.ptx_isa && unit.module->images.size() == 1)
          newest = std::max(newest, std::optional(release.cuda));
      }
    }
  }
  return newest;
}

// Objects are linked by the toolkit that compiled them. Failing that, every release from the last
// of CUDA 12 on that can read the inputs is a candidate.
std::vector<Version> linkers_for(const Job& job, const Options& options,
                                 const catalog::Catalog& catalog) {
  if (options.nvlink) return {*options.nvlink};
  if (const auto own = newest_toolkit(job, true, catalog)) return {*own};
  const Version oldest =
      std::max(newest_toolkit(job, false, catalog).value_or(Version()), Version{12, 9});
  std::vector<Version> linkers;
  for (const catalog::Release& release : catalog.releases) {
    if (release.cuda >= oldest) linkers.push_back(release.cuda);
  }
  if (linkers.empty()) linkers.push_back(oldest);
  return linkers;
}

std::vector<Target> every_target(const std::vector<Version>& linkers,
                                 const catalog::Catalog& catalog) {
  std::vector<Target> targets;
  for (const catalog::Capability& row : catalog.capabilities) {
    if (std::ranges::any_of(linkers, [&](Version each) { return row.built_by(each); }))
      targets.push_back({row.sm});
  }
  return targets;
}

std::vector<Target> default_targets(const Job& job, const std::vector<Version>& linkers,
                                    const catalog::Catalog& catalog) {
  std::set<Target> machine_code;
  std::set<Target> others;
  const bool archives_only = job.archives_only();
  for (const Unit& unit : job.units) {
    for (const Image& image : unit.module->images) {
      // An archive's `a` code may serve that target alone.
      if (unit.in_archive() && (!archives_only || image.target.variant != Variant::specific))
        continue;
      (image.kind == ImageKind::cubin || unit.in_archive() ? machine_code : others)
          .insert(image.target);
    }
  }
  if (archives_only) {
    for (const Target& target : every_target(linkers, catalog)) machine_code.insert(target);
  }
  const std::set<Target>& targets = machine_code.empty() ? others : machine_code;
  return {targets.begin(), targets.end()};
}

bool offers(const Job& archives, const Attempt& attempt, const Exports& exports,
            const std::set<std::string_view>& needed) {
  const auto spoils = [&](const Fault& fault) {
    return fault.weight != Fault::Weight::harmless &&
           (fault.kind != Fault::Kind::not_offered || needed.empty());
  };
  const auto is_taken = [&](const Exports::Place& place) {
    return attempt.choices[static_cast<std::size_t>(place.unit - archives.units.data())].image ==
           place.image;
  };
  return std::ranges::none_of(attempt.faults, spoils) &&
         std::ranges::all_of(needed, [&](std::string_view name) {
           return std::ranges::any_of(exports.of(name), is_taken);
         });
}

// What the objects use of the archives, for any target.
std::set<std::string_view> needed_of(const Job& job, const Exports& archives) {
  std::set<std::string_view> needed;
  for (const Unit& unit : job.units) {
    for (const nvidia::Symbols* symbols : unit.symbols) {
      if (symbols == nullptr || unit.in_archive()) continue;
      for (const nvidia::Symbol& symbol : symbols->all) {
        if (!symbol.defined && !is_built_in(symbol.name) && !archives.of(symbol.name).empty())
          needed.insert(symbol.name);
      }
    }
  }
  return needed;
}

bool has_cubin_for(unsigned sm, const Attempt& attempt) {
  return std::ranges::any_of(attempt.choices, [&](const Choice& choice) {
    return choice.image != nullptr && choice.image->kind == ImageKind::cubin &&
           choice.image->target.sm == sm;
  });
}

}  // namespace

Prediction::Prediction(std::vector<Attempt> all, const catalog::Catalog& catalog)
    : attempts(std::move(all)) {
  const Attempt& attempt = worst();
  const unsigned sm = attempt.target.sm;
  linkers_agree =
      std::ranges::count(attempts, attempt.verdict(), &Attempt::verdict) == std::ssize(attempts);
  target_is_unlisted = catalog.capability(sm) == nullptr && sm != kUnlistedTarget;
  // Only its machine code shows that there is such a target.
  target_may_not_exist = target_is_unlisted && linkers_agree &&
                         attempt.verdict() == Verdict::links && !has_cubin_for(sm, attempt);
  if (linkers_agree && !target_may_not_exist) verdict = attempt.verdict();
}

const Attempt& Prediction::worst() const {
  const auto failed = std::ranges::find(attempts, Verdict::fails, &Attempt::verdict);
  return failed != attempts.end() ? *failed : attempts.back();
}

Predictor::Predictor(const Job& job, const Options& options, const catalog::Catalog& catalog)
    : catalog_(catalog),
      linkers_(linkers_for(job, options, catalog)),
      targets_(options.targets.empty() ? default_targets(job, linkers_, catalog) : options.targets),
      exports_(job),
      trial_(job, exports_, linkers_, options.debug, catalog) {}

std::vector<Target> served_targets(const Job& job, const Options& options,
                                   const catalog::Catalog& catalog) {
  Job archives{job.inputs};
  std::ranges::copy_if(job.units, std::back_inserter(archives.units), &Unit::in_archive);
  const Exports exports(archives);
  const std::set<std::string_view> needed = needed_of(job, exports);
  const std::vector<Version> linkers = linkers_for(job, options, catalog);
  std::set<unsigned> numbers;
  for (const Target& target : every_target(linkers, catalog)) numbers.insert(target.sm);
  for (const Target& target : options.targets) numbers.insert(target.sm);

  Trial trial(archives, exports, linkers, options.debug, catalog);
  std::vector<Target> served;
  for (const unsigned sm : numbers) {
    for (const Variant variant : {Variant::plain, Variant::specific}) {
      const std::vector<Attempt> attempts = trial.attempts_for({sm, variant});
      if (std::ranges::all_of(attempts, [&](const Attempt& each) {
            return offers(archives, each, exports, needed);
          }))
        served.push_back({sm, variant});
    }
  }
  return served;
}

std::vector<catalog::Compilation> build_of(const Job& job,
                                           const std::vector<catalog::Compilation>& named) {
  std::set<catalog::Compilation> build;
  for (const Unit& unit : job.units) {
    for (const Image& image : unit.module->images) {
      const nvidia::Symbols* symbols = unit.symbols_of(image);
      if (!unit.in_archive() && symbols != nullptr && symbols->virtual_sm != 0)
        build.insert({symbols->virtual_sm, image.target});
    }
  }
  std::vector<catalog::Compilation> all(build.begin(), build.end());
  std::ranges::copy_if(named, std::back_inserter(all), [&](const catalog::Compilation& each) {
    return each.from != each.target.sm ||
           std::ranges::count(build, each.target, &catalog::Compilation::target) == 0;
  });
  return all;
}

}  // namespace gpuship::nvlink
