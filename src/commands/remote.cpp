#include "commands/remote.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/needed_file.h"
#include "base/nested_path.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/environment.h"
#include "compat/intent.h"
#include "formats/archive/image_editor.h"
#include "formats/archive/tar_editor.h"
#include "source/requirement_files.h"

namespace gpuship {
namespace {

using source::Release;

constexpr std::string_view kConda = "conda:";
constexpr std::string_view kDocker = "docker://";

bool has_scheme(const std::string& input, std::string_view scheme) {
  return lower_case(trim(input)).starts_with(scheme);
}

// As conda, pip, uv and Docker write it.
void read_platform(const std::string& typed, python::Platform& platform) {
  static const RE2 form(R"((?:(linux|win|windows|manylinux(?:1|2010|2014|_2_(\d+)))_)?)"
                        R"((?:(64|x64|x86_64|amd64)|aarch64|arm64|sbsa)(?:_v8)?)");
  std::string text = lower_case(trim(typed));
  std::ranges::replace_if(text, [](char c) { return c == '-' || c == '/'; }, '_');
  std::string system;
  std::string glibc;
  std::string intel;
  if (!RE2::FullMatch(text, form, &system, &glibc, &intel))
    throw CommandError(
        R"(unknown --platform "{}"; it is such as linux-64, linux-aarch64, win-64 or manylinux_2_28_x86_64)",
        typed);
  platform.windows = system.starts_with("win");
  platform.cpu = intel.empty() ? "aarch64" : "x86-64";
  for (const auto& [name, minor] :
       {std::pair("manylinux1", "5"), {"manylinux2010", "12"}, {"manylinux2014", "17"}}) {
    if (system == name) glibc = minor;
  }
  if (!glibc.empty()) platform.glibc = Version::parse("2." + glibc);
}

python::Platform platform_from(const RemoteFlags& flags, const RemoteHints& hints) {
  python::Platform platform{.windows = kOnWindows,
                            .cpu = std::string(own_cpu()),
                            .glibc = hints.glibc,
                            .python = hints.python};
  // A Grace Hopper or a Jetson comes with its CPU.
  if (!hints.gpus.empty() && !hints.gpus.front().host.empty() &&
      std::ranges::all_of(hints.gpus,
                          [&](const Device& gpu) { return gpu.host == hints.gpus.front().host; }))
    platform.cpu = hints.gpus.front().host;
  if (flags.platform) read_platform(*flags.platform, platform);
  if (!flags.python) return platform;
  static const RE2 form(R"((?:cp|py|python)?3\.?(\d{1,2})(?:\.\d+)?(t?))");
  unsigned minor = 0;
  std::string threads;
  if (!RE2::FullMatch(lower_case(trim(*flags.python)), form, &minor, &threads))
    throw CommandError(R"(--python "{}" is no version such as 3.12 or 3.14t)", *flags.python);
  platform.python = {3, minor};
  platform.free_threaded = !threads.empty();
  return platform;
}

std::optional<Version> active_python() {
  try {
    return find_environment(std::nullopt).python_version;
  } catch (const CommandError&) {
    return std::nullopt;
  }
}

source::NamedIndexes indexes_named_by(const RemoteFlags& flags, source::NamedIndexes named) {
  if (!flags.index_urls.empty()) named.main = flags.index_urls;
  std::ranges::copy(flags.extra_index_urls, std::back_inserter(named.extra));
  std::ranges::copy(flags.find_links, std::back_inserter(named.flat));
  named.no_index = named.no_index || flags.no_index;
  return named;
}

scan::Options for_engine(scan::Options options) {
  options.wants_names = compat::needs_kernel_names;
  return options;
}

}  // namespace

bool is_remote_image(const std::string& input) {
  return has_scheme(input, kDocker) && is_remote(input);
}

bool is_remote(const std::string& input) {
  if (exists(input) || is_link(input)) return false;
  if (source::is_web_address(input) || has_scheme(input, kDocker) || has_scheme(input, kConda))
    return true;
  const auto requirement = contains(input, ";") ? std::nullopt : python::parse_requirement(input);
  return requirement && !requirement->specifier.empty();
}

PackageName read_package_name(const std::string& text) {
  if (has_scheme(text, kConda)) {
    archive::MatchSpec spec = archive::read_match_spec(trim(text).substr(kConda.size()));
    return {{.name = spec.name,
             .specifier = spec.version + (spec.build.empty() ? "" : "=" + spec.build)},
            spec};
  }
  const auto requirement = python::parse_requirement(text);
  if (!requirement || !requirement->marker.empty())
    throw InputError("it is not in the form NAME, NAME>=VERSION or conda:NAME");
  return {*requirement};
}

Remote::Remote(const RemoteFlags& flags, const RemoteHints& hints, scan::Options options,
               ThreadPool& pool, Progress& progress)
    : flags_(flags),
      platform_(platform_from(flags, hints)),
      usual_python_(platform_.python ? std::nullopt : active_python()),
      follows_pins_(hints.follows_pins),
      network_{flags.offline, [](const std::string& line) { complain(line); }},
      cache_(flags.cache, flags.cache_bytes, network_.say),
      largest_file_(options.limits.file_bytes),
      scan_(cache_, for_engine(std::move(options)), pool, progress) {}

source::PythonIndexes& Remote::indexes() {
  const std::scoped_lock lock(mutex_);
  return indexes_ ? *indexes_ : indexes_.emplace(indexes_named_by(flags_, {}), network_, cache_);
}

source::CondaChannels& Remote::channels(const std::string& named) {
  const std::scoped_lock lock(mutex_);
  return channels_
      .try_emplace(named, named.empty() ? flags_.channels : std::vector{named}, network_, cache_)
      .first->second;
}

Remote::Offer Remote::releases_of(const PackageName& name, source::Wish wish,
                                  const std::vector<source::Index>& more) {
  const std::string& project = name.requirement.name;
  std::vector<source::Page> pages =
      name.conda ? std::vector<source::Page>() : indexes().pages_of(project);
  for (const source::Index& index : more) {
    try {
      pages.push_back(indexes().page_at(index, project));
    } catch (const InputError& error) {
      complain(fmt::format("an index is left out: {}", error.what()));
    }
  }
  const auto choose = [&](const std::optional<Version>& python) {
    wish.platform.python = python;
    return Offer{wish, name.conda ? channels(name.conda->channel).choose(*name.conda, wish)
                                  : indexes().choose(project, pages, wish)};
  };
  wish.specifier = name.requirement.specifier;
  wish.platform = platform_;
  Offer offer = choose(platform_.python ? platform_.python : usual_python_);
  if (!offer.choice.releases.empty() || !usual_python_) return offer;
  Offer for_any = choose(std::nullopt);
  if (!for_any.choice.releases.empty())
    complain(fmt::format("{}{} has nothing for the active Python {}, so the files are for another",
                         project, wish.specifier, usual_python_->text()));
  return for_any;
}

source::Installer::Rules Remote::rules(const Follows& follows) {
  return {platform_, usual_python_,
          [this](const Release& wheel) { return scan_.metadata_of(wheel); }, follows};
}

source::Installation Remote::with_pins(const std::vector<Release>& releases,
                                       const PackageName& name, const Follows& follows) {
  if (!name.conda)
    return source::Installer(indexes(), scan_.transfers(), rules(follows))
        .of_wheels(releases, name.requirement.extras);
  return source::with_conda_pins(releases.front(), channels(name.conda->channel),
                                 {.platform = platform_},
                                 [&](const std::string& pinned) { return follows({pinned}); });
}

Inventory Remote::inventory_of(const std::string& name, const source::Installation& installation,
                               const std::optional<scan::Scheme>& scheme) {
  const python::Platform& platform = installation.platform;
  const std::string root = NestedPath::of_member(name, "");
  const std::string lib =
      platform.windows ? "Lib" : "lib/python" + platform.python.value_or(Version{3}).text();
  Inventory inventory =
      scan_.of_releases(name, installation.releases,
                        scheme.value_or(scan::Scheme{root, root + lib + "/site-packages/"}));
  inventory.is_partial = installation.is_partial;
  for (const auto& [package, why, was_asked_for] : installation.left_out) {
    inventory.remarks.push_back(was_asked_for
                                    ? Remark{Remark::Kind::unreadable, package, why,
                                             "Name a wheel of it, by its URL or with --find-links."}
                                    : Remark{Remark::Kind::left_out, package, why});
  }
  return inventory;
}

Inventory Remote::read_package(const std::string& input) {
  const PackageName name = read_package_name(input);
  const std::string& specifier = name.requirement.specifier;
  // As pip does: an exact pin takes what it names, and a pre-release will do if nothing else does.
  const bool is_exact = python::pin_in(specifier) && !contains(specifier, "*");
  Offer offer = releases_of(name, {.takes_prereleases = is_exact, .takes_yanked = is_exact});
  if (offer.choice.releases.empty() &&
      std::ranges::count(offer.choice.skipped, source::Skipped::Why::prerelease,
                         &source::Skipped::why) > 0)
    offer = releases_of(name, {.takes_prereleases = true});
  if (offer.choice.releases.empty())
    throw InputError("{}", source::why_none(name.requirement.name, offer.wish, offer.choice));
  const Release& release = offer.choice.releases.front();
  if (release.yanked)
    complain(fmt::format("{} is {}", release.title(),
                         describe(source::Skipped{.detail = *release.yanked})));
  return read_release(release, name, release.file.name);
}

// With its pins if those are asked for, and else as the one file that `shown` names.
Inventory Remote::read_release(const Release& release, const PackageName& name,
                               const std::string& shown) {
  if (follows_pins_) {
    const source::Installation installation =
        with_pins({release}, name, [](const auto& /*pin*/) { return true; });
    if (installation.releases.size() > 1 || !installation.left_out.empty())
      return inventory_of(release.pinned(), installation);
  }
  return scan_.of_file(shown, release.file);
}

Inventory Remote::read_url(const std::string& input) {
  source::parse_url(input);  // Its faults first, since a password may seem to be the file's name.
  python::IndexFile listed = python::file_at(trim(input));
  if (listed.name.empty()) listed.name = "download";
  Release release{.file = indexes().web().file_of(listed, {})};
  const std::string shown = release.file.url.shown();
  const std::string name = shown.substr(0, shown.rfind('/') + 1) + listed.name;
  const auto wheel = python::read_file_name(listed.name);
  if (!wheel || !wheel->is_wheel) return scan_.of_file(name, release.file);
  release.name = wheel->project;
  release.version = wheel->version;
  return read_release(release, {}, name);
}

std::string Remote::image_platform() const {
  return flags_.platform ? fmt::format("{}/{}", platform_.windows ? "windows" : "linux",
                                       platform_.cpu == "aarch64" ? "arm64" : "amd64")
                         : "";
}

Inventory Remote::read_image(const std::string& input) {
  source::Registry registry(archive::read_image_reference(trim(input).substr(kDocker.size())),
                            network_, cache_);
  return scan_.of_image(std::string(trim(input)), registry.image(image_platform()));
}

Buffer Remote::fetch_image(const std::string& input, Progress& progress) {
  const auto reference = archive::read_image_reference(trim(input).substr(kDocker.size()));
  source::Registry registry(reference, network_, cache_);
  const source::RemoteImage image = registry.image(image_platform());
  std::vector<Buffer> layers(image.layers.size());
  const ScratchFolder scratch;
  scan_.transfers().for_each(layers.size(), [&](std::size_t index) {
    const GrowingFile part(scratch.new_name(".layer"));
    registry.fetch(image.layers[index], part, largest_file_, progress, [](auto... /*sizes*/) {});
    layers[index] = source::read_file(part.path());
  });
  std::map<std::string, Buffer> blobs;
  for (const auto& [digest, text] : image.documents) blobs[digest] = Buffer::holding(text);
  for (std::size_t index = 0; index < layers.size(); ++index)
    blobs[image.layers[index].digest] = layers[index];
  // With no memory of its own, it uses a file that outlives it.
  Workspace on_disk(0);
  return archive::write_tar(archive::layout_of(reference, image.digest, blobs)).joined(on_disk);
}

Inventory Remote::read(const std::string& input) {
  const bool is_url = source::is_web_address(input);
  try {
    if (is_url) return read_url(input);
    return has_scheme(input, kDocker) ? read_image(input) : read_package(input);
  } catch (const InputError& error) {
    return scan_.of_failure(is_url ? source::shown_address(input) : input, error);
  }
}

Inventory Remote::read_requirements(const std::vector<std::string>& paths) {
  const source::RequirementFiles files(paths, flags_.extras);
  const std::string name = join(paths, "+");
  try {
    source::PythonIndexes own(indexes_named_by(flags_, files.indexes()), network_, cache_);
    const Follows all = [](const auto& /*pin*/) { return true; };
    const source::Installation installation =
        source::Installer(own, scan_.transfers(), rules(files.is_lock() ? nullptr : all))
            .of_pins([&](const python::Platform& platform) {
              return in_needed_file("requirements", name, [&] { return files.pins_for(platform); });
            });
    if (installation.releases.empty() && installation.left_out.empty())
      throw InputError("it names no package for {}", source::describe(installation.platform));
    if (!platform_.python && installation.platform.python != usual_python_)
      complain(fmt::format("{} is judged for {}; --python names another", name,
                           source::describe(installation.platform)));
    return inventory_of(name, installation);
  } catch (const InputError& error) {
    return scan_.of_failure(name, error);
  }
}

}  // namespace gpuship
