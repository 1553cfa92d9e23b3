#include "commands/install_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/source_text.h"
#include "base/text.h"

namespace gpuship {
namespace {

using source::Index;
using source::Release;

bool is_same_release(const std::string& a, const std::string& b) {
  return python::compare_versions(a, b) == std::strong_ordering::equal;
}

// Those that make an installer ask the release's index, where it does not anyway.
std::vector<std::string> index_words(const Release& release) {
  if (!release.index) return {};
  const Index& index = *release.index;
  if (index.origin != Index::Origin::named && index.origin != Index::Origin::framework) return {};
  const char* flag = index.is_main ? "--index-url" : "--extra-index-url";
  return {index.is_flat ? "--find-links" : flag, source::shown_address(index.address)};
}

}  // namespace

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
  const bool is_ambiguous = python::local_tag(release.version).empty() &&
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
  return shell_command(std::move(words));
}

}  // namespace gpuship
