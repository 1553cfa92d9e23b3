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

namespace gpuship {
namespace {

using source::Index;
using source::Release;
using Fate = Candidate::Outcome;

void add_to(Inventory& whole, Inventory part) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  append(whole.binaries, part.binaries);
  append(whole.remarks, part.remarks);
  append(whole.loadables, part.loadables);
  append(whole.packages, part.packages);
  append(whole.other_packages, part.other_packages);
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
               (order == std::strong_ordering::equal && python::local_tag(a.version).empty() &&
                !python::local_tag(b.version).empty());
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
        tags = {std::string(python::local_tag(there->version))};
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
    const python::MarkerValues values = result_.platform.marker_values();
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

  findings::Report judge(Inventory inventory) {
    std::vector<Inventory> inventories;
    inventories.push_back(std::move(inventory));
    loader::Search search;
    if (question_.host != nullptr) search.system = question_.host->system;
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
    candidate.report = judge(std::move(whole));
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
      candidate.report = judge(remote_.scan().of_file(release.file.name, release.file));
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
      candidate.report = judge(remote_.inventory_of(release.pinned(), installation));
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
    if (python::local_tag(release.version).starts_with("cpu") &&
        !question_.options.settings.gpus.empty()) {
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

}  // namespace

const Candidate* SearchResult::best() const {
  const auto found = std::ranges::find(candidates, Fate::runs, &Candidate::outcome);
  return found == candidates.end() ? nullptr : &*found;
}

bool SearchResult::is_whole() const {
  return !ran_out && std::ranges::count(candidates, Fate::unreadable, &Candidate::outcome) == 0;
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

SearchResult search_releases(const Question& question, Remote& remote,
                             const catalog::Catalog& catalog, ThreadPool& pool) {
  if (question.host != nullptr && (question.name.conda || question.host->environment.site.empty()))
    throw CommandError(
        "only a wheel can be tried, and only in an environment with a site-packages");
  try {
    return Searcher(question, remote, catalog, pool).run();
  } catch (const InputError& error) {
    throw CommandError("{}", error.what());
  }
}

}  // namespace gpuship
