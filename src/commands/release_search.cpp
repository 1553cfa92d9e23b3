#include "commands/release_search.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/source_text.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/dependencies.h"
#include "findings/gate.h"
#include "findings/reasons.h"
#include "output/check_report.h"

namespace gpuship {
namespace {

using compat::Verdict;
using source::Index;
using source::Release;
using Fate = Candidate::Outcome;

std::string_view local_tag(std::string_view version) {
  return version.substr(std::min(version.find('+'), version.size() - 1) + 1);
}

bool is_same_release(const std::string& a, const std::string& b) {
  return python::compare_versions(a, b) == std::strong_ordering::equal;
}

const Package* installed_in(const Host* host, const std::string& name) {
  if (host == nullptr) return nullptr;
  for (const auto* list : {&host->inventory.packages, &host->inventory.other_packages}) {
    const auto found = std::ranges::find(
        *list, name, [](const Package& each) { return normal_package_name(each.name); });
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

void add_to(Inventory& whole, Inventory part) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  append(whole.binaries, part.binaries);
  append(whole.remarks, part.remarks);
  append(whole.loadables, part.loadables);
  append(whole.packages, part.packages);
  append(whole.other_packages, part.other_packages);
}

// What is wrong with an environment's other packages is not the release's doing.
void narrow(findings::Report& report, const std::set<std::string>& names, const std::string& own,
            const catalog::Catalog& catalog) {
  const auto is_others = [&](const std::string& name) {
    return !names.contains(normal_package_name(name));
  };
  std::erase_if(report.findings, [&](const Finding& each) {
    return is_others(each.package) && !leaves_job_undone(each);
  });
  for (compat::Result& result : report.results) {
    std::erase_if(result.files,
                  [&](const compat::FileResult& file) { return is_others(file.package); });
    const auto counts = [&](const compat::PackageResult& each) {
      return !is_others(each.name) && (each.has_say || normal_package_name(each.name) == own);
    };
    // One without GPU code runs wherever the framework does.
    const bool has_own = std::ranges::any_of(result.packages, counts);
    std::erase_if(result.packages, [&](const compat::PackageResult& each) {
      return has_own ? !counts(each) : catalog.framework(each.name) == nullptr;
    });
    result.judgement =
        result.packages.empty()
            ? compat::Judgement{compat::decide({.undecidable = compat::Reason::no_gpu_code})}
            : result.packages.front().judgement;
  }
}

std::string built_for(const std::vector<std::string>& targets, const Device& gpu) {
  std::set<unsigned> built;
  for (const std::string& name : targets) built.insert(parse_target_name(name).sm);
  if (gpu.vendor == Vendor::nvidia && gpu.sm < *built.begin())
    return fmt::format("built for {} and newer", capability_text(*built.begin()));
  if (gpu.vendor == Vendor::nvidia && *built.begin() > 0 && gpu.sm > *built.rbegin())
    return fmt::format("built for {} and older", capability_text(*built.rbegin()));
  return "built for " + in_words(targets);
}

std::string reason_for(const compat::Result& result, const Candidate& candidate) {
  const compat::PackageResult* blamed =
      result.packages.empty() ? nullptr : &result.packages.front();
  std::string reason = findings::reason_of(result.judgement);
  if (blamed != nullptr && !blamed->follows.empty())
    reason = "it needs " + blamed->follows + ", which does not run";
  const auto finding = std::ranges::find_if(candidate.report.findings, [&](const Finding& each) {
    return each.severity == Severity::error && !each.targets.empty() &&
           std::ranges::count(each.gpus, result.gpu.name) > 0;
  });
  if (result.judgement.cause == compat::Cause(compat::Reason::no_code) &&
      finding != candidate.report.findings.end())
    reason = built_for(finding->targets, result.gpu);
  if (result.judgement.cause == compat::Cause(compat::Reason::driver_too_old) &&
      result.judgement.minimum)
    reason = fmt::format("needs driver {}: {}", findings::software_text(result.judgement.minimum),
                         findings::need_of(result.judgement));
  if (!reason.empty() && blamed != nullptr && blamed->follows.empty() &&
      normal_package_name(blamed->name) != candidate.release.name)
    reason = fmt::format("its {} {}: {}", blamed->name, blamed->version, reason);
  if (candidate.report.results.size() == 1 || candidate.report.survey) return reason;
  return fmt::format("on {}, {}", machine_name(result, candidate.report), reason);
}

void conclude(Candidate& candidate) {
  const findings::Report& report = candidate.report;
  const auto undone = std::ranges::find_if(report.findings, leaves_job_undone);
  const auto error = std::ranges::find(report.findings, Severity::error, &Finding::severity);
  const auto worst = std::ranges::min_element(report.results, {}, [](const compat::Result& each) {
    return gravity_of(each.judgement.verdict);
  });
  const bool is_judged = !report.survey && worst != report.results.end();
  const bool falls_short = is_judged && worst->judgement.verdict > Verdict::jit;
  candidate.outcome = error == report.findings.end() ? Fate::runs : Fate::fails;
  if (falls_short)
    candidate.outcome = worst->judgement.verdict == Verdict::unknown ? Fate::unknown : Fate::fails;
  if (error != report.findings.end()) candidate.reason = error->message;
  if (falls_short || (is_judged && error == report.findings.end()))
    candidate.reason = reason_for(*worst, candidate);
  if (undone == report.findings.end()) return;
  candidate.outcome = Fate::unreadable;
  candidate.reason = undone->message;
}

class Searcher {
 public:
  Searcher(const Question& question, Remote& remote, const catalog::Catalog& catalog,
           ThreadPool& pool)
      : question_(question),
        name_(question.name.requirement.name),
        remote_(remote),
        catalog_(catalog),
        pool_(pool) {}

  SearchResult run() {
    const auto [wish, choice] = remote_.releases_of(
        question_.name, {.takes_prereleases = question_.takes_prereleases}, framework_indexes());
    if (choice.releases.empty() && choice.skipped.empty())
      throw InputError("{}", source::why_none(name_, wish, choice));
    result_ = {.platform = wish.platform, .skipped = choice.skipped, .untried = choice.releases};
    if (const auto& extras = question_.name.requirement.extras; !extras.empty())
      result_.extras = "[" + join(extras, ",") + "]";
    // Among the builds of one release, the plain one has the simplest command.
    if (!question_.name.conda) {
      std::ranges::stable_sort(result_.untried, [](const Release& a, const Release& b) {
        const auto order = python::compare_versions(a.version, b.version);
        return order == std::strong_ordering::greater ||
               (order == std::strong_ordering::equal && local_tag(a.version).empty() &&
                !local_tag(b.version).empty());
      });
    }
    announce();
    try {
      try_each();
    } catch (const scan::OverAllowance&) {
      result_.ran_out = true;
    }
    return std::move(result_);
  }

 private:
  void try_each() {
    while (!result_.untried.empty() && result_.best() == nullptr) {
      result_.candidates.push_back(attempt(result_.untried.front(), true));
      result_.untried.erase(result_.untried.begin());
    }
    // One for another patch release of the framework often loads too.
    for (Candidate& each : result_.candidates) {
      if (result_.best() == nullptr && each.needs_no_deps) each = attempt(each.release, false);
    }
  }

  // Unless the user has an index of their own in place of PyPI.
  std::vector<Index> framework_indexes() {
    std::vector<Index> indexes;
    if (question_.name.conda) return indexes;
    for (const Release& each : question_.beside) {
      if (each.index && each.index->origin == Index::Origin::framework)
        indexes.push_back(*each.index);
    }
    if (!question_.beside.empty() ||
        std::ranges::count(remote_.settings().indexes, Index::Origin::standard, &Index::origin) ==
            0)
      return indexes;
    for (const catalog::Framework& row : catalog_.frameworks) {
      if (row.index.empty() ||
          (row.package != name_ && std::ranges::count(row.companions, name_) == 0))
        continue;
      std::vector<std::string> tags;
      for (const catalog::FrameworkBuild& build : catalog_.framework_builds) {
        if (build.package == row.package) add_once(tags, build.tag);
      }
      if (const Package* there =
              row.package == name_ ? nullptr : installed_in(question_.host, row.package))
        tags = {std::string(local_tag(there->version))};
      for (const std::string& tag : tags) {
        if (is_identifier(replace_all(tag, ".", "")))
          indexes.push_back({replace_all(row.index, "{tag}", tag), Index::Origin::framework, true});
      }
    }
    return indexes;
  }

  void announce() {
    constexpr std::size_t kBatch = 8;
    scan::ListingStore& store = remote_.scan().store();
    std::vector<Release>& releases = result_.untried;
    std::vector<std::optional<std::uint64_t>> sizes;
    std::uint64_t total = 0;
    while (sizes.size() < releases.size() && total < store.allowance() && !remote_.is_offline()) {
      const std::size_t first = sizes.size();
      sizes.resize(std::min(first + kBatch, releases.size()));
      remote_.scan().transfers().for_each(sizes.size() - first, [&](std::size_t offset) {
        source::RemoteFile& file = releases[first + offset].file;
        if (store.has(file)) {
          sizes[first + offset] = 0;
        } else {
          sizes[first + offset] = file.bytes ? file.bytes : file.client->size_of(file.url);
        }
      });
      for (std::size_t index = first; index < sizes.size(); ++index)
        total += std::min(sizes[index].value_or(store.allowance()), store.allowance());
    }
    if (releases.empty() || remote_.is_offline()) return;
    const std::string limit = human_bytes(store.allowance());
    const std::string own = total == 0 ? "nothing" : "up to " + human_bytes(total);
    complain(fmt::format(
        "{} of {} to try: {}", counted(releases.size(), "release"), name_,
        total >= store.allowance()
            ? fmt::format("up to {} to download, the limit of --max-download", limit)
            : fmt::format("{} to download; with their pins, never over {}", own, limit)));
  }

  // The version of a package that the release would find there.
  std::optional<std::string> version_beside(const std::string& name) const {
    const auto other = std::ranges::find(question_.beside, name, &Release::name);
    if (other != question_.beside.end()) return other->version;
    const Package* there = installed_in(question_.host, name);
    return there == nullptr ? std::nullopt : std::optional(there->version);
  }

  bool is_for_other_framework(Candidate& candidate) {
    python::MarkerValues values = result_.platform.marker_values();
    for (const Package::Requirement& each :
         remote_.scan().metadata_of(candidate.release).requirements) {
      const auto there =
          catalog_.framework(each.name) == nullptr ? std::nullopt : version_beside(each.name);
      if (!there || python::marker_holds(each.marker, values) == false ||
          python::satisfies(*there, each.specifier) != false)
        continue;
      candidate.outcome = Fate::for_other_framework;
      candidate.reason =
          fmt::format("it requires {}{}, and not {}", each.name, each.specifier, *there);
      const auto series = [](const std::string& version) { return split(version, ".+"); };
      const std::string pin = python::pin_in(each.specifier).value_or("");
      candidate.needs_no_deps = std::ranges::equal(series(pin) | std::views::take(2),
                                                   series(*there) | std::views::take(2));
      return true;
    }
    return false;
  }

  findings::Report judge(Inventory inventory, bool is_in_host) {
    std::vector<Inventory> inventories;
    inventories.push_back(std::move(inventory));
    loader::Search search;
    if (is_in_host) search.system = question_.host->system;
    search.system.glibc = result_.platform.glibc;
    const auto closures =
        find_dependencies(inventories, search, {.read_symbols = true}, catalog_, pool_);
    return std::move(
        findings::run_gate(inventories, closures, question_.options, {}, catalog_, pool_).front());
  }

  // Its files get the paths that they would have there, with a mark that they are not on the disk.
  void judge_in_host(Candidate& candidate, const source::Installation& installation) {
    const Host& host = *question_.host;
    const std::string site = NestedPath::of_member(host.environment.site, "");
    Inventory added = remote_.inventory_of(candidate.release.pinned(), installation,
                                           scan::Scheme{site + "../../../", site});
    std::set<std::string> names;
    for (const Release& each : installation.releases) names.insert(each.name);
    for (auto* list : {&added.packages, &added.other_packages}) {
      for (Package& package : *list) package.folder = host.environment.site + "/";
    }
    Inventory whole = host.inventory;
    std::erase_if(whole.remarks,
                  [](const Remark& each) { return each.kind == Remark::Kind::unreadable; });
    remove_packages(
        whole, [&](const Package& each) { return names.contains(normal_package_name(each.name)); });
    whole.file_conflicts.clear();
    add_to(whole, std::move(added));
    candidate.report = judge(std::move(whole), true);
    narrow(candidate.report, names, name_, catalog_);
  }

  bool follows(const Package::Requirement& pin, bool has_own_code) const {
    const bool is_framework = catalog_.framework(pin.name) != nullptr;
    const auto there = version_beside(pin.name);
    if (there && (is_framework || python::satisfies(*there, pin.specifier) != false)) return false;
    return is_framework || !has_own_code || question_.follows_all_pins || question_.host != nullptr;
  }

  void judge_fully(Candidate& candidate) {
    const Release& release = candidate.release;
    const bool is_alone = question_.host == nullptr && question_.beside.empty();
    bool has_own_code = true;
    // Most releases fail by their own code, and then what they pin need not be fetched.
    if (is_alone) {
      candidate.report = judge(remote_.scan().of_file(release.file.name, release.file), false);
      conclude(candidate);
      has_own_code = !candidate.report.files.empty();
      if (candidate.outcome == Fate::unreadable ||
          (candidate.outcome == Fate::fails && has_own_code))
        return;
    }
    std::vector<Release> releases = {release};
    std::ranges::copy(question_.beside, std::back_inserter(releases));
    const source::Installation installation = remote_.with_pins(
        releases, question_.name,
        [&](const Package::Requirement& pin) { return follows(pin, has_own_code); });
    if (question_.host == nullptr) candidate.pins_not_judged = installation.not_followed;
    for (const source::LeftOut& each : installation.left_out)
      candidate.pins_not_judged.push_back(each.name);
    if (question_.host != nullptr) {
      judge_in_host(candidate, installation);
    } else if (installation.releases.size() > 1) {
      candidate.report = judge(remote_.inventory_of(release.pinned(), installation), false);
    }
    conclude(candidate);
    // Installing it would bring a framework of which we know nothing.
    for (const source::LeftOut& each : installation.left_out) {
      const std::string pinned = python::read_requirement(each.name).name;
      if (candidate.outcome != Fate::runs || catalog_.framework(pinned) == nullptr) continue;
      candidate.outcome = Fate::unknown;
      candidate.reason = fmt::format("it pins {}, and {}", each.name, each.why);
    }
  }

  Candidate attempt(const Release& release, bool heeds_requirements) {
    Candidate candidate{.release = release, .needs_no_deps = !heeds_requirements};
    const bool has_company = question_.host != nullptr || !question_.beside.empty();
    // It would pass for the sake of the framework beside it.
    if (local_tag(release.version).starts_with("cpu") && !question_.options.settings.gpus.empty()) {
      candidate.reason = "a build for the CPU";
      return candidate;
    }
    try {
      if (!has_company || !heeds_requirements || !is_for_other_framework(candidate))
        judge_fully(candidate);
    } catch (const InputError& error) {
      candidate.outcome = Fate::unreadable;
      candidate.reason = error.what();
    }
    return candidate;
  }

  const Question& question_;
  const std::string& name_;
  Remote& remote_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  SearchResult result_;
};

// Those that make an installer ask the release's index, where it does not anyway.
std::vector<std::string> index_words(const Release& release) {
  if (!release.index) return {};
  const Index& index = *release.index;
  if (index.origin != Index::Origin::named && index.origin != Index::Origin::framework) return {};
  const char* flag = index.is_main ? "--index-url" : "--extra-index-url";
  return {index.is_flat ? "--find-links" : flag, source::shown_address(index.address)};
}

}  // namespace

const Candidate* SearchResult::best() const {
  const auto found = std::ranges::find(candidates, Fate::runs, &Candidate::outcome);
  return found == candidates.end() ? nullptr : &*found;
}

bool SearchResult::is_whole() const {
  return !ran_out && std::ranges::count(candidates, Fate::unreadable, &Candidate::outcome) == 0;
}

SearchResult search_releases(const Question& question, Remote& remote,
                             const catalog::Catalog& catalog, ThreadPool& pool) {
  if (question.host != nullptr && (question.name.conda || question.host->environment.site.empty()))
    throw CommandError(
        "only a wheel can be tried, and only in an environment with a lib/python3.X/site-packages");
  try {
    return Searcher(question, remote, catalog, pool).run();
  } catch (const InputError& error) {
    throw CommandError("{}", error.what());
  }
}

std::string install_command(const Candidate& best, const SearchResult& search, const Host* host) {
  const Release& release = best.release;
  std::vector<std::string> words = {"pip", "install"};
  if (release.index && release.index->origin == Index::Origin::uv)
    words.insert(words.begin(), "uv");
  if (host != nullptr) words = host->environment.pip("install");
  const Package* there = installed_in(host, release.name);
  // "==2.8.0" takes 2.8.0+cu128 too, whether that is installed or on an index that is asked anyway.
  const auto is_rival = [&](const Release& other) {
    return other.version != release.version && is_same_release(other.version, release.version) &&
           other.index &&
           (index_words(other).empty() ||
            other.index->address == release.index.value_or(Index()).address);
  };
  const bool is_ambiguous = local_tag(release.version).empty() &&
                            (std::ranges::any_of(search.untried, is_rival) ||
                             (there != nullptr && there->version != release.version &&
                              is_same_release(there->version, release.version)));
  if (there != nullptr && there->version == release.version)
    words.insert(words.end(),
                 {host->environment.made_by_uv ? "--reinstall" : "--force-reinstall", "--no-deps"});
  if (best.needs_no_deps) add_once(words, "--no-deps");
  words.push_back(release.name + search.extras + (is_ambiguous ? "===" : "==") + release.version);
  std::ranges::move(index_words(release), std::back_inserter(words));
  if (release.kind == Package::Kind::conda) {
    words = {"conda", "install", "-c",
             source::shown_address(release.index.value_or(Index()).address),
             fmt::format("{}={}={}", release.name, release.version, release.build)};
  }
  std::ranges::transform(words, words.begin(), shell_word);
  return join(words, " ");
}

}  // namespace gpuship
