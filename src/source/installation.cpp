#include "source/installation.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::source {
namespace {

using From = python::Pin::From;

constexpr std::size_t kMostPackages = 2000;

std::vector<Version> likely_pythons(const Installer::Rules& rules) {
  if (rules.platform.python) return {*rules.platform.python};
  std::vector<Version> pythons;
  if (rules.usual_python) pythons.push_back(*rules.usual_python);
  for (const unsigned minor : {13U, 12U, 11U, 10U, 9U, 8U, 7U, 14U, 15U, 16U, 17U, 18U, 19U}) {
    if (rules.usual_python != Version{3, minor}) pythons.push_back({3, minor});
  }
  return pythons;
}

}  // namespace

Installer::Installer(PythonIndexes& indexes, ThreadPool& transfers, Rules rules)
    : indexes_(indexes),
      transfers_(transfers),
      rules_(std::move(rules)),
      pythons_(likely_pythons(rules_)),
      result_{rules_.platform} {
  result_.platform.python = pythons_.front();
}

// A page has thousands of files, and is gone through for each Python.
const std::vector<Page>& Installer::pages_for(const Package::Requirement& requirement) {
  const std::string key = requirement.name + requirement.specifier;
  std::unique_lock lock(mutex_);
  if (pages_.contains(key)) return pages_.at(key);
  lock.unlock();
  const std::vector<Page> whole = indexes_.pages_of(requirement.name);
  std::vector<Page> narrow = whole;
  for (Page& page : narrow) {
    std::erase_if(page.files, [&](const python::IndexFile& file) {
      const auto name = python::read_file_name(file.name);
      return !name || name->project != requirement.name ||
             python::satisfies(name->version, requirement.specifier) != true;
    });
  }
  const bool has_none =
      std::ranges::all_of(narrow, [](const Page& page) { return page.files.empty(); });
  lock.lock();
  return pages_.try_emplace(key, has_none ? whole : narrow).first->second;
}

std::vector<Installer::Step> Installer::steps_for(const std::vector<PlacedPin>& pins,
                                                  const python::Platform& platform) {
  std::vector<Step> steps(pins.size());
  transfers_.for_each(pins.size(), [&](std::size_t index) {
    const auto& [pin, folder] = pins[index];
    const std::string& name = pin.requirement.name;
    Step& step = steps[index] = {
        pins[index], {}, {pin.requirement.specifier, platform, true, true, true, pin.digests}};
    // An index for one CUDA version has the builds that go together.
    if (pin.from == From::index && home_)
      step.choice = indexes_.choose(name, {indexes_.page_at(*home_, name)}, step.wish);
    if (pin.from == From::index && step.choice.releases.empty())
      step.choice = indexes_.choose(name, pages_for(pin.requirement), step.wish);
    if (pin.from == From::files)
      step.choice = indexes_.choose(name, {{.base = {folder}, .files = pin.files}}, step.wish);
  });
  return steps;
}

std::vector<Installer::Step> Installer::best_steps(const PinsFor& pins_for) {
  std::optional<std::pair<std::ptrdiff_t, std::ptrdiff_t>> best_rank;
  std::vector<Step> best;
  for (const Version& python : pythons_) {
    python::Platform platform = rules_.platform;
    platform.python = python;
    const auto pins = pins_for(platform);
    if (!pins) continue;
    std::vector<Step> steps = steps_for(*pins, platform);
    const auto lacking = std::ranges::count_if(steps, [](const Step& step) {
      return !step.has_wheel() && std::ranges::any_of(step.choice.skipped, [](const Skipped& each) {
        return each.why == Skipped::Why::other_platform;
      });
    });
    // A Python for which markers drop packages, or source stands in for wheels, is no better.
    const std::pair rank(-lacking, std::ranges::count_if(steps, &Step::has_wheel));
    const bool is_usual = python == rules_.usual_python;
    if (best_rank && rank <= *best_rank) continue;
    best_rank = rank;
    best = std::move(steps);
    result_.platform = platform;
    if ((is_usual && lacking == 0) || std::ranges::all_of(best, &Step::has_wheel)) break;
  }
  if (!best_rank)
    throw InputError("it is not for {}; --python names another", describe(result_.platform));
  return best;
}

void Installer::add(const Release& release) {
  if (result_.releases.size() == kMostPackages)
    throw InputError("it has more than the limit of {} packages", kMostPackages);
  result_.releases.push_back(release);
  wanted_.emplace_back(release.name, "");
  const std::optional<python::FileName> name = python::read_file_name(release.file.name);
  const auto does_not_fit = [&](const Version& python) {
    python::Platform platform = rules_.platform;
    platform.python = python;
    return name && name->is_wheel && !python::preference_of(*name, platform);
  };
  if (!std::ranges::all_of(pythons_, does_not_fit)) std::erase_if(pythons_, does_not_fit);
  if (std::ranges::count(pythons_, result_.platform.python) == 0)
    result_.platform.python = pythons_.front();
}

void Installer::take(const std::vector<Step>& steps, bool were_asked_for) {
  for (const auto& [placed, choice, wish] : steps) {
    const Package::Requirement& requirement = placed.pin.requirement;
    const std::string& name = requirement.name;
    const auto earlier = std::ranges::find(result_.releases, name, &Release::name);
    if (earlier != result_.releases.end()) {
      if (were_asked_for && python::satisfies(earlier->version, requirement.specifier) == false)
        throw InputError("it asks for both {}=={} and {}{}", name, earlier->version, name,
                         requirement.specifier);
    } else if (placed.pin.from == From::folder) {
      result_.left_out.push_back({name, "it is built from a folder when it is installed"});
    } else if (placed.pin.from == From::repository) {
      result_.left_out.push_back(
          {name,
           "it is built from a repository when it is installed, so what it holds cannot be told",
           true});
    } else if (!choice.releases.empty()) {
      Release release = choice.releases.front();
      // A file whose index gives no such hash is held to the requirement's.
      const auto& digests = placed.pin.digests;
      if (!digests.empty() && std::ranges::count(digests, release.file.digest) == 0)
        release.file.one_of = digests;
      add(release);
    } else {
      const bool has_no_files = placed.pin.from == From::files && choice.skipped.empty();
      result_.left_out.push_back(
          {name + requirement.specifier,
           has_no_files ? "none of its files is named as a wheel or a source archive is"
                        : why_none(name, wish, choice),
           were_asked_for});
    }
  }
}

std::vector<Installer::Asked> Installer::take_wanted() {
  std::vector<Asked> asked;
  for (const auto& [name, extra] : std::exchange(wanted_, {})) {
    const auto release = std::ranges::find(result_.releases, name, &Release::name);
    if (release != result_.releases.end() && !release->is_source &&
        followed_.emplace(name, extra).second)
      asked.push_back({*release, extra});
  }
  transfers_.for_each(asked.size(), [&](std::size_t index) {
    Package package = rules_.metadata_of(asked[index].release);
    asked[index].requirements =
        std::move(asked[index].extra.empty() ? package.requirements : package.extra_requirements);
  });
  return asked;
}

std::vector<Package::Requirement> Installer::requirements_on(const std::vector<Asked>& asked,
                                                             const python::Platform& platform) {
  python::MarkerValues values = platform.marker_values();
  std::vector<Package::Requirement> requirements;
  for (const Asked& each : asked) {
    values["extra"] = each.extra;
    std::ranges::copy_if(each.requirements, std::back_inserter(requirements), [&](const auto& one) {
      return python::marker_holds(one.marker, values).value_or(false);
    });
  }
  return requirements;
}

void Installer::follow_pins() {
  std::set<std::string> tried;
  const auto is_new_pin = [&](const Package::Requirement& each) {
    return python::pin_in(each.specifier) && python::parse_requirement(each.name) &&
           !tried.contains(each.name) &&
           std::ranges::count(result_.releases, each.name, &Release::name) == 0;
  };
  while (!wanted_.empty()) {
    const std::vector<Asked> asked = take_wanted();
    const std::vector<Step> steps = best_steps([&](const python::Platform& platform) {
      std::vector<PlacedPin> pins;
      for (const Package::Requirement& each : requirements_on(asked, platform)) {
        if (is_new_pin(each) && rules_.follows(each)) pins.push_back({{each}});
      }
      return pins;
    });
    for (const Package::Requirement& each : requirements_on(asked, result_.platform)) {
      for (const std::string& extra : each.extras) wanted_.emplace_back(each.name, extra);
      if (is_new_pin(each) && !rules_.follows(each)) add_once(result_.not_followed, each.name);
    }
    for (const Step& step : steps) tried.insert(step.placed.pin.requirement.name);
    take(steps, false);
  }
}

Installation Installer::of_pins(const PinsFor& pins_for) {
  const std::vector<Step> steps = best_steps(pins_for);
  pythons_ = {result_.platform.python.value_or(pythons_.front())};
  take(steps, true);
  for (const Step& step : steps) {
    const Package::Requirement& requirement = step.placed.pin.requirement;
    for (const std::string& extra : requirement.extras)
      wanted_.emplace_back(requirement.name, extra);
  }
  if (rules_.follows) follow_pins();
  return std::move(result_);
}

Installation Installer::of_wheels(const std::vector<Release>& wheels,
                                  const std::vector<std::string>& extras) {
  result_.is_partial = true;
  home_ = wheels.front().index;
  for (const Release& wheel : wheels) add(wheel);
  for (const std::string& extra : extras) wanted_.emplace_back(wheels.front().name, extra);
  follow_pins();
  return std::move(result_);
}

Installation with_conda_pins(const Release& package, CondaChannels& channels, const Wish& wish,
                             const std::function<bool(const std::string&)>& follows) {
  Installation result{.platform = wish.platform, .releases = {package}, .is_partial = true};
  std::set<std::string> tried = {package.name};
  for (std::size_t next = 0; next < result.releases.size() && next < kMostPackages; ++next) {
    for (const std::string& text : std::vector(result.releases[next].depends)) {
      const archive::MatchSpec spec = archive::read_match_spec(text.substr(0, text.find('[')));
      if (!spec.is_exact() || spec.name.starts_with("__") || !tried.insert(spec.name).second)
        continue;
      if (!follows(spec.name)) {
        result.not_followed.push_back(spec.name);
        continue;
      }
      const Wish own{spec.version, wish.platform, true};
      const Choice choice = channels.choose(spec, own);
      if (choice.releases.empty()) {
        result.left_out.push_back({text, why_none(spec.name, own, choice)});
      } else {
        result.releases.push_back(choice.releases.front());
      }
    }
  }
  return result;
}

}  // namespace gpuship::source
