#include "commands/toolkit/resolve.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "commands/toolkit/cache.h"
#include "commands/toolkit/components.h"
#include "commands/toolkit/manifest.h"
#include "compat/catalog/software.h"

namespace gpuship::toolkit {
namespace {

using Versions = std::vector<DottedVersion>;
using ManifestNames = std::vector<ManifestName>;

constexpr unsigned kMostUpdates = 10;
constexpr std::size_t kMostTried = 40;
constexpr std::size_t kMostShown = 8;
constexpr std::size_t kPartsInRelease = 3;

class Resolver {
 public:
  Resolver(const catalog::Platform& platform, const Mirror& mirror, const catalog::Catalog& catalog,
           Recipe& recipe)
      : platform_(platform),
        mirror_(mirror),
        catalog_(catalog),
        recipe_(recipe),
        cuda_(DottedVersion::parse(recipe.request.cuda).value_or(DottedVersion())) {}

  void add_cuda() {
    for (const ManifestName& name : candidates("cuda", cuda_, {})) {
      const std::optional<Manifest> manifest = read("cuda", name);
      if (!manifest) continue;
      recipe_.cuda = name.version.text();
      add_components(*manifest);
      return;
    }
    refuse_absent("cuda", cuda_);
  }

  // The newest release within the version that has this platform and CUDA major.
  void add_product(std::string_view item) {
    const std::size_t equals = item.find('=');
    const catalog::VendorLibrary& library =
        catalog::parse_library(item.substr(0, equals), catalog_);
    const DottedVersion wanted =
        DottedVersion::parse(equals == std::string_view::npos ? "" : item.substr(equals + 1))
            .value_or(DottedVersion());
    std::string why;
    for (const ManifestName& name : candidates(library.product, wanted, known_versions(library))) {
      const std::optional<Manifest> manifest = read(library.product, name);
      if (!manifest) continue;
      const std::vector<std::string> names = manifest->components();
      const std::string& component = names.size() == 1 ? names.front() : library.component;
      const Archive* archive = manifest->find(component, platform_.manifest, cuda_.series().major);
      if (archive != nullptr && name.cuda.value_or(cuda_.series()).major == cuda_.series().major) {
        recipe_.archives.push_back(*archive);
        return;
      }
      const bool elsewhere = !manifest->has(component, platform_.manifest);
      if (why.empty()) {
        why =
            fmt::format("{} {} has no build for {}", library.label, name.version.text(),
                        elsewhere ? platform_.name : fmt::format("CUDA {}", cuda_.series().major));
      }
    }
    if (!why.empty())
      throw CommandError("{}; `gpuship plan --with` shows where it can be used", why);
    refuse_absent(library.product, wanted);
  }

 private:
  std::optional<Manifest> read(const std::string& product, const ManifestName& name) {
    const auto [text, forbidden] = mirror_.read(product, name.file());
    if (forbidden && std::ranges::count(listed_, name.label(), &ManifestName::label) > 0)
      throw CommandError("{} is listed, but forbidden (403)", mirror_.shown(product, name.file()));
    forbidden_ = forbidden_ || forbidden;
    if (!text) return std::nullopt;
    try {
      return Manifest(product, *text);
    } catch (const InputError& error) {
      throw CommandError("{}: {}", mirror_.shown(product, name.file()), error.what());
    }
  }

  Versions known_versions(const catalog::VendorLibrary& library) const {
    Versions versions;
    for (const catalog::LibraryRelease& row : catalog_.library_releases) {
      if (row.library == library.name && std::ranges::count(versions, row.version) == 0)
        versions.push_back(row.version);
    }
    std::ranges::sort(versions, [](const auto& a, const auto& b) { return a > b; });
    return versions;
  }

  // Newest first.
  Versions versions_for(const DottedVersion& wanted, Versions known) const {
    const auto [major, minor] = wanted.series();
    if (wanted.size() == kPartsInRelease) return {wanted};
    // A package's version has a build number, and most manifests' names have not.
    if (wanted.size() > kPartsInRelease) {
      const std::string text = wanted.text();
      return {wanted, DottedVersion::parse(text.substr(0, text.rfind('.'))).value_or(wanted)};
    }
    Versions versions;
    for (const ManifestName& name : listed_) versions.push_back(name.version);
    versions.erase(std::ranges::unique(versions).begin(), versions.end());
    if (versions.empty() && wanted.size() == 2) {
      for (unsigned update = kMostUpdates; update-- > 0;)
        versions.emplace_back(std::vector{major, minor, update});
    }
    if (versions.empty()) versions = std::move(known);
    std::erase_if(versions, [&](const DottedVersion& each) { return !each.is_within(wanted); });
    versions.resize(std::min(versions.size(), kMostTried));
    return versions;
  }

  // Those of the version's manifests that name a toolkit: this one, then older, then newer ones.
  ManifestNames for_toolkits(const DottedVersion& version) const {
    const Version own = cuda_.series();
    ManifestNames names;
    std::ranges::copy_if(listed_, std::back_inserter(names), [&](const ManifestName& name) {
      return name.cuda && name.version == version;
    });
    for (const catalog::Release& release : catalog_.releases) {
      if (listed_.empty() && release.cuda.major == own.major)
        names.push_back({version, release.cuda});
    }
    std::ranges::stable_sort(names, {}, [&](const ManifestName& name) {
      const Version cuda = name.cuda.value_or(own);
      return std::pair(cuda > own,
                       std::max(cuda.minor, own.minor) - std::min(cuda.minor, own.minor));
    });
    return names;
  }

  // The best first. Where the server lists no folders there is only trying, the usual names first.
  ManifestNames candidates(const std::string& product, const DottedVersion& wanted,
                           Versions known) {
    const bool is_settled = product == "cuda" && wanted.size() >= kPartsInRelease;
    listed_ = is_settled ? ManifestNames() : mirror_.manifests(product);
    forbidden_ = false;
    ManifestNames names;
    for (const DottedVersion& version : versions_for(wanted, std::move(known))) {
      names.push_back({version});
      if (product != "cuda") std::ranges::move(for_toolkits(version), std::back_inserter(names));
    }
    if (listed_.empty())
      std::ranges::stable_partition(names, [](const ManifestName& name) { return !name.cuda; });
    return names;
  }

  [[noreturn]] void refuse_absent(const std::string& product, const DottedVersion& wanted) const {
    std::vector<std::string> others;
    for (const ManifestName& each : mirror_.manifests(product))
      add_once(others, each.version.text());
    throw CommandError("{} has no manifest{}{}{}{}", mirror_.shown(product, ""),
                       wanted.size() > 0 ? " for " + wanted.text() : "",
                       forbidden_ ? ", or does not let you read it (403)" : "",
                       others.empty() ? "" : "; it has " + in_words(others, kMostShown),
                       product == "cuda" ? ". For a preview, see --from" : "");
  }

  void add_components(const Manifest& manifest) {
    const std::string release = "CUDA " + recipe_.cuda;
    const auto has_platform = [&](const std::string& each) {
      return manifest.has(each, platform_.manifest);
    };
    if (std::ranges::none_of(manifest.components(), has_platform)) {
      const bool early = cuda_.series() < platform_.first_cuda;
      throw CommandError(
          "{} has no toolkit for {}{}", release, platform_.name,
          early ? "; CUDA " + platform_.first_cuda.text() + " is the first that has" : "");
    }
    const Selection selection =
        select_components(recipe_.request.components, manifest.components(), release, catalog_);
    recipe_.left_out = selection.left_out;
    for (const std::string& name : selection.names) {
      if (const Archive* archive = manifest.find(name, platform_.manifest, cuda_.series().major)) {
        recipe_.archives.push_back(*archive);
      } else {
        recipe_.left_out.push_back(
            fmt::format("{} has no {} for {}.", release, name, platform_.name));
      }
    }
    if (recipe_.archives.empty())
      throw CommandError("{} Nothing is left to fetch.", join(recipe_.left_out, " "));
  }

  const catalog::Platform& platform_;
  const Mirror& mirror_;
  const catalog::Catalog& catalog_;
  Recipe& recipe_;
  DottedVersion cuda_;
  ManifestNames listed_;    // of the product at hand
  bool forbidden_ = false;  // one of its manifests was
};

}  // namespace

std::vector<std::string> parse_products(const std::vector<std::string>& lists,
                                        const catalog::Catalog& catalog) {
  std::map<std::string, std::string> products;
  for (const std::string& list : lists) {
    if (split(list, ",; \t").empty()) throw CommandError("--with is empty");
    for (const std::string_view item : split(list, ",;")) {
      const std::size_t equals = item.find('=');
      const catalog::VendorLibrary& library =
          catalog::parse_library(trim(item.substr(0, equals)), catalog);
      if (library.product.empty())
        throw CommandError("NVIDIA has no archives of {}", library.label);
      std::string text = library.name;
      if (equals != std::string_view::npos) {
        const auto version = DottedVersion::parse(item.substr(item.rfind('=') + 1));
        if (!version) throw CommandError("--with {}: write the version as in 2.3.1", item);
        text += "=" + version->text();
      }
      if (products.try_emplace(library.name, text).first->second != text)
        throw CommandError("--with names {} twice", library.label);
    }
  }
  std::vector<std::string> items;
  items.reserve(products.size());
  for (const auto& [name, text] : products) items.push_back(text);
  return items;
}

std::vector<Archive> describe_files(const std::vector<std::string>& files,
                                    std::map<std::string, std::string>& paths) {
  std::vector<Archive> archives;
  for (const std::string& file : files) {
    const std::string name(base_name(file));
    // cuda-nvcc-13-4_13.4.1_amd64.deb, cuda_nvcc-linux-x86_64-13.0.88-archive.tar.xz.
    std::string component(name.begin(), std::ranges::find_if_not(name, [](char c) {
                            return is_letter(c) || c == '_' || c == '-';
                          }));
    component = component.substr(0, std::min(component.find("-linux"), component.find("-windows")));
    component.erase(component.find_last_not_of("_-") + 1);
    const Archive archive{
        std::string(kOwnFile), component.empty() ? "cuda" : component,      "", name,
        sha256_of(file),       status_of(file).value_or(FileStatus()).bytes};
    if (paths.emplace(archive.sha256, file).second) archives.push_back(archive);
  }
  std::ranges::sort(archives, {},
                    [](const Archive& each) { return std::tie(each.path, each.sha256); });
  return archives;
}

Recipe resolve(const Request& request, const catalog::Platform& platform, std::vector<Archive> own,
               const Mirror& mirror, const catalog::Catalog& catalog) {
  Recipe recipe{request, request.cuda, std::move(own)};
  Resolver resolver(platform, mirror, catalog, recipe);
  if (recipe.archives.empty()) resolver.add_cuda();
  for (const std::string& item : request.libraries) resolver.add_product(item);
  return recipe;
}

}  // namespace gpuship::toolkit
