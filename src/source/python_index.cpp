#include "source/python_index.h"

#include <algorithm>
#include <variant>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

constexpr std::uint64_t kLargestPage = 64 * kMiB;
constexpr const char* kPageTypes =
    "Accept: application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.1, "
    "text/html;q=0.01";

std::string page_key(const Url& url) {
  return "page 1 " + url.text;
}

// A link may hold a secret, and is needed only where no hash names the file.
std::string to_keep(Page page) {
  for (python::IndexFile& file : page.files) {
    const bool is_needed =
        file.digest.empty() && page.base.url && python::read_file_name(file.name);
    file.link = is_needed ? page.base.url->resolve(file.link).text : percent_encoded(file.name);
  }
  return python::write_json_page(page.files);
}

struct Listed {
  const python::IndexFile* file;
  python::FileName name;
};

// The files of one release on one page.
struct Group {
  std::string version;
  const Page* page;
  std::vector<Listed> files;
};

bool is_newer_release(const std::string& a, const std::string& b) {
  const auto order = python::compare_versions(a, b).value_or(std::strong_ordering::equal);
  return std::is_eq(order) ? is_naturally_before(python::local_tag(b), python::local_tag(a))
                           : std::is_gt(order);
}

std::vector<Group> releases_on(const std::vector<Page>& pages, const std::string& project) {
  std::vector<Group> groups;
  for (const Page& page : pages) {
    std::map<std::string, std::vector<Listed>> by_version;
    for (const python::IndexFile& file : page.files) {
      if (auto name = python::read_file_name(file.name); name && name->project == project)
        by_version[name->version].push_back({&file, *name});
    }
    for (auto& [version, files] : by_version) groups.push_back({version, &page, std::move(files)});
  }
  std::ranges::stable_sort(groups, is_newer_release, &Group::version);
  return groups;
}

std::optional<python::Preference> fit_of(const Listed& each, const python::Platform& platform) {
  if (platform.python && !python::admits_python(each.file->requires_python, *platform.python))
    return std::nullopt;
  return python::preference_of(each.name, platform);
}

// The Pythons if they are what is wrong, and else the platforms.
std::string what_it_is_for(const Group& group, python::Platform platform) {
  std::vector<std::string> pythons;
  std::vector<std::string> platforms;
  platform.python.reset();
  platform.free_threaded = false;
  for (const Listed& each : group.files) {
    for (const std::string& tag : each.name.platforms) add_once(platforms, tag);
    if (!python::preference_of(each.name, platform)) continue;
    const std::optional<Version> python = python::python_of(each.name);
    const std::string& range = each.file->requires_python;
    const std::string& loose = range.empty() ? each.name.pythons.front() : range;
    add_once(pythons, python ? python->text() : loose);
  }
  std::ranges::sort(pythons, is_naturally_before);
  return pythons.empty() ? in_words(platforms, 4) : "Python " + in_words(pythons);
}

bool has_a_wanted_hash(const python::IndexFile& file, const Wish& wish) {
  const auto is_comparable = [&](const std::string& digest) {
    return !file.digest.empty() &&
           digest.starts_with(file.digest.substr(0, file.digest.find(':') + 1));
  };
  return std::ranges::none_of(wish.digests, is_comparable) ||
         std::ranges::count(wish.digests, file.digest) > 0;
}

std::variant<const Listed*, Skipped> best_file(const Group& group, const Wish& wish) {
  using Why = Skipped::Why;
  if (!wish.takes_prereleases && python::is_prerelease(group.version))
    return Skipped{group.version, Why::prerelease};
  const Listed* best = nullptr;
  std::tuple<bool, bool, python::Preference> best_rank;
  for (const Listed& each : group.files) {
    auto fit = fit_of(each, wish.platform);
    if (!each.name.is_wheel && wish.takes_source) fit.emplace();
    if (!fit) continue;
    std::tuple rank(has_a_wanted_hash(*each.file, wish), !each.file->yanked, *fit);
    if (best != nullptr && rank <= best_rank) continue;
    best = &each;
    best_rank = std::move(rank);
  }
  if (best == nullptr) {
    if (std::ranges::none_of(group.files, [](const Listed& each) { return each.name.is_wheel; }))
      return Skipped{group.version, Why::no_wheel};
    return Skipped{group.version, Why::other_platform, what_it_is_for(group, wish.platform)};
  }
  if (!has_a_wanted_hash(*best->file, wish)) return Skipped{group.version, Why::other_hash};
  if (const auto& reason = best->file->yanked; reason && !wish.takes_yanked)
    return Skipped{group.version, Why::yanked, *reason};
  return best;
}

}  // namespace

Page PythonIndexes::fetch_page(const Index& index, const Url& url) {
  Page page{index, {.url = url}};
  if (const auto kept = web_.network().is_offline ? cache_.find(page_key(url)) : std::nullopt) {
    page.files = python::read_json_page(kept->bytes().text()).files;
    return page;
  }
  const auto [reply, body] =
      web_.get({.url = url, .headers = {kPageTypes, "Accept-Encoding: gzip"}}, kLargestPage);
  page.was_forbidden = reply.outcome == Transfer::Outcome::forbidden;
  // An object store, as PyTorch's index is, says so for a name that it lacks.
  if (page.was_forbidden && !reply.authorization.empty())
    throw InputError("cannot fetch {}: {} to the credentials", url.shown(), reply.cause);
  at_place([&] { return url.shown(); },
           [&, &answer = reply, &bytes = body] {
             if (answer.outcome == Transfer::Outcome::whole) {
               const Buffer text = decompressed(bytes, kLargestPage);
               python::IndexPage read = contains(lower_case(answer.header("content-type")), "json")
                                            ? python::read_json_page(text.bytes().text())
                                            : python::read_html_page(text.bytes().text());
               page.base.url = read.base.empty() ? answer.url : answer.url.resolve(read.base);
               page.files = std::move(read.files);
             }
             cache_.keep(page_key(url), Splice(Buffer::holding(to_keep(page))));
           });
  return page;
}

Page PythonIndexes::read_page(const Index& index, const Place& place) {
  if (place.url) return fetch_page(index, *place.url);
  Page page{index, place};
  const std::string html = is_file(place.folder) ? place.folder : place.folder + "/index.html";
  if (is_file(html)) {
    page.base.folder = normal_path(html + "/..");
    page.files = python::read_html_page(read_text(html, kLargestPage)).files;
    for (python::IndexFile& file : page.files) {
      if (!contains(file.link, "://")) file.link = percent_decoded(file.link);
    }
    return page;
  }
  for (const std::string& path : list_names(place.folder, false))
    page.files.push_back({std::string(base_name(path)), std::string(base_name(path))});
  return page;
}

Page PythonIndexes::page_at(const Index& index, const std::string& name) {
  const Place top = Place::of(index.address);
  if (!top.url && !exists(top.folder) && index.origin == Index::Origin::named)
    throw InputError("the index \"{}\" is neither a folder nor an http or https address",
                     shown_address(top.folder));
  const Place place = index.is_flat ? top : top.below(name + "/");
  std::unique_lock lock(mutex_);
  std::shared_future<Page>& kept = pages_[place.url ? place.url->text : place.folder];
  if (!kept.valid())
    kept = std::async(std::launch::deferred, &PythonIndexes::read_page, this, index, place);
  const std::shared_future<Page> page = kept;
  lock.unlock();
  return page.get();
}

std::vector<Page> PythonIndexes::pages_of(const std::string& name) {
  const std::vector<Index>& all = web_.settings().indexes;
  const auto is_its_own = [&](const Index& index) {
    return std::ranges::count(index.packages, name) > 0;
  };
  const bool has_own = std::ranges::any_of(all, is_its_own);
  std::vector<Page> pages;
  for (const Index& index : all) {
    if (has_own ? !is_its_own(index) : index.is_explicit) continue;
    pages.push_back(page_at(index, name));
    // uv stops at the first index that has the name, and pip takes the best of all.
    if (!has_own && index.origin == Index::Origin::uv && !index.is_flat &&
        !pages.back().files.empty())
      break;
  }
  return pages;
}

Choice PythonIndexes::choose(const std::string& name, const std::vector<Page>& pages,
                             const Wish& wish) {
  Choice choice;
  for (const Page& page : pages) {
    if (!page.index) continue;
    choice.asked.push_back(
        shown_address(page.index->address) +
        (page.was_forbidden ? " (which answers 403, and may want a password)" : ""));
  }
  for (const Group& group : releases_on(pages, name)) {
    if (python::satisfies(group.version, wish.specifier) != true) {
      add_once(choice.others, group.version);
      continue;
    }
    auto best = best_file(group, wish);
    if (auto* skipped = std::get_if<Skipped>(&best)) {
      choice.skipped.push_back(std::move(*skipped));
      continue;
    }
    const Listed& listed = *std::get<const Listed*>(best);
    const auto is_its_copy = [&](const Release& other) {
      return !other.file.digest.empty() && other.file.digest == listed.file->digest;
    };
    if (std::ranges::any_of(choice.releases, is_its_copy)) continue;
    choice.releases.push_back({.name = name,
                               .version = group.version,
                               .file = web_.file_of(*listed.file, group.page->base),
                               .index = group.page->index,
                               .is_source = !listed.name.is_wheel,
                               .yanked = listed.file->yanked,
                               .metadata_digest = listed.file->metadata_digest});
  }
  std::erase_if(choice.skipped, [&](const Skipped& each) {
    return std::ranges::count(choice.releases, each.version, &Release::version) > 0;
  });
  return choice;
}

}  // namespace gpuship::source
