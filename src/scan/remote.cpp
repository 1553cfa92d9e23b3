// The cache has two levels. Each file's contents are kept by its hash, whatever it is part of. An
// inventory is kept by all of its files' hashes, which saves reading their Python source again.
#include "scan/remote.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/image_manifest.h"
#include "formats/archive/package_metadata.h"
#include "formats/codec/digest.h"
#include "scan/cached_listing.h"
#include "scan/fill.h"

namespace gpuship::scan {
namespace {

using source::Release;
using source::RemoteFile;

constexpr unsigned kTransfers = 4;
constexpr std::uint64_t kLargestMetadata = 16 * kMiB;

Options with_names(Options options) {
  if (!options.names) options.names = std::make_shared<NamePool>();
  return options;
}

// An installer builds it, so all that can be told is whether it has anything to build for a GPU.
Contents of_source_archive(const Contents& contents, const Release& release) {
  const auto kernels = std::ranges::find_if(contents.files, [](const InstalledFile& file) {
    return file.path.ends_with(".cu") || file.path.ends_with(".cuh") || file.path.ends_with(".hip");
  });
  Contents result;
  std::ranges::copy_if(
      contents.remarks, std::back_inserter(result.remarks), [&](const Remark& remark) {
        return remark.kind == Remark::Kind::unreadable && remark.path == release.file.name;
      });
  if (kernels != contents.files.end()) {
    result.remarks.push_back(
        {Remark::Kind::unreadable, release.title(),
         fmt::format("has no wheel for this platform, and where {} runs depends on how it is built",
                     base_name(kernels->path)),
         "Build its wheel with `pip wheel`, and name that wheel's folder with --find-links."});
  } else if (!contents.binaries.empty()) {
    result.remarks.push_back(
        {Remark::Kind::unreadable, release.title(),
         "has no wheel for this platform, and its source archive has GPU code",
         "Build its wheel with `pip wheel`, and name that wheel's folder with --find-links."});
  } else {
    result.remarks.push_back({Remark::Kind::left_out, release.title(),
                              "it has no wheel for this platform, and no GPU source"});
  }
  return result;
}

std::optional<Buffer> metadata_on_index(const Release& wheel) {
  source::Client* client = wheel.file.client;
  if (!wheel.metadata_digest || client == nullptr || client->network().is_offline)
    return std::nullopt;
  source::Url url = wheel.file.url;
  url.text.insert(std::min(url.text.find('?'), url.text.size()), ".metadata");
  const auto [reply, body] = client->get({url}, kLargestMetadata);
  if (reply.outcome != source::Transfer::Outcome::whole) return std::nullopt;
  if (!wheel.metadata_digest->empty() && !codec::has_digest(body.bytes(), *wheel.metadata_digest))
    throw InputError("{} does not have the hash {}", url.shown(), *wheel.metadata_digest);
  return body;
}

Remark not_fetched(std::string path, std::string cause) {
  return {Remark::Kind::unreadable, std::move(path), std::move(cause),
          "Check the name and the server, and ask again. What was fetched stays in the cache."};
}

}  // namespace

RemoteScan::RemoteScan(const source::Cache& cache, const Options& options, ThreadPool& pool,
                       Progress& progress)
    : options_(with_names(options)),
      pool_(pool),
      transfers_(kTransfers),
      store_(cache, options_, pool, progress) {}

// Empty if the bytes of some file have no name yet.
std::string RemoteScan::key_of(const std::string& subject, const std::vector<RemoteFile>& files) {
  std::vector<std::string> identities(files.size());
  transfers_.for_each(files.size(), [&](std::size_t index) {
    if (const auto identity = store_.identity_of(files[index]))
      identities[index] = *identity + " " + files[index].name;
  });
  return std::ranges::count(identities, "") > 0
             ? ""
             : store_.key_for(subject + "\n" + join(identities, "\n"));
}

// A listing has all that any command wants of host files, and this one must not see more than it
// would of a local file.
Inventory RemoteScan::as_asked_for(Inventory inventory) const {
  std::set<std::string_view> with_code;
  for (const Binary& binary : inventory.binaries) with_code.insert(binary.path);
  for (Loadable& file : inventory.loadables) {
    if (!options_.read_symbols) file.symbols.reset();
    if (!options_.find_opened_libraries && !with_code.contains(file.path))
      file.opened = file.delayed;
  }
  return inventory;
}

Inventory RemoteScan::inventory_of(const std::string& name, const std::string& how,
                                   const std::vector<RemoteFile>& files, Origin origin,
                                   const Assemble& assemble) {
  const std::string subject = fmt::format("inventory {} {}\n{}", options_.for_sizes, name, how);
  if (const auto entry = store_.find(key_of(subject, files)))
    return as_asked_for(unpack_inventory(entry->bytes(), options_.names));
  std::vector<Contents> parts(files.size());
  std::vector<std::size_t> largest_first(files.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(),
                           [&](std::size_t index) { return files[index].bytes; });
  std::atomic<bool> is_whole = true;
  transfers_.for_each(files.size(), [&](std::size_t position) {
    const std::size_t index = largest_first[position];
    try {
      parts[index] = store_.contents_of(files[index], origin);
      if (std::ranges::count(parts[index].remarks, files[index].name, &Remark::path) > 0)
        is_whole = false;
    } catch (const InputError& error) {
      parts[index].remarks = {not_fetched(files[index].name, error.what())};
      is_whole = false;
    }
  });
  Inventory inventory{.artifact = name, .names = options_.names};
  fill_inventory(assemble(std::move(parts)), options_, pool_, inventory);
  if (const std::string key = is_whole ? key_of(subject, files) : ""; !key.empty())
    store_.keep(key, pack(inventory));
  return as_asked_for(std::move(inventory));
}

Inventory RemoteScan::of_file(const std::string& name, const RemoteFile& file) {
  Inventory inventory =
      inventory_of(name, "file", {file}, Origin::downloaded, [&](std::vector<Contents> parts) {
        move_paths(parts.front(), file.name, name);
        return std::move(parts.front());
      });
  for (Package& package : inventory.packages) package.is_published = true;
  return inventory;
}

Inventory RemoteScan::of_releases(const std::string& name, const std::vector<Release>& releases,
                                  const Scheme& scheme) {
  std::vector<RemoteFile> files;
  std::string how = scheme.prefix + "\n" + scheme.site;
  for (const Release& release : releases) {
    files.push_back(release.file);
    how += "\n" + join(release.depends, ";");
  }
  return inventory_of(name, how, files, Origin::downloaded, [&](std::vector<Contents> parts) {
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (releases[index].is_source && parts[index].download_bytes)
        parts[index] = of_source_archive(parts[index], releases[index]);
    }
    return install(std::move(parts), releases, scheme);
  });
}

// As if it had been saved in an OCI layout, so that there is one way to read an image.
Inventory RemoteScan::of_image(const std::string& name, const source::RemoteImage& image) {
  std::string how = "image " + image.digest;
  for (const auto& [digest, text] : image.documents) how += " " + digest;
  return inventory_of(name, how, image.layers, Origin::layer, [&](std::vector<Contents> parts) {
    const std::string root = NestedPath::of_member(name, "");
    Contents layout{
        .documents = {{root + "oci-layout", "{}"},
                      {root + "index.json",
                       fmt::format(R"({{"manifests": [{{"digest": "{}"}}]}})", image.digest)}},
        .files = {{root + "index.json"}}};
    const auto verified = [&](const std::string& digest) {
      std::string path = root + archive::blob_path(digest);
      layout.digests[path] = {digest.substr(digest.find(':') + 1)};
      return path;
    };
    for (const auto& [digest, text] : image.documents) layout.documents[verified(digest)] = text;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      move_paths(parts[index], image.layers[index].name, verified(image.layers[index].digest));
      layout.add(std::move(parts[index]));
    }
    return layout;
  });
}

Inventory RemoteScan::of_failure(const std::string& name, const InputError& error) const {
  return {.artifact = name, .remarks = {not_fetched(name, error.what())}, .names = options_.names};
}

Package RemoteScan::metadata_of(const Release& wheel) {
  std::optional<Buffer> text = store_.find(key_of("metadata", {wheel.file}));
  if (!text) {
    text = metadata_on_index(wheel);
    const std::vector<TextFile> texts =
        text ? std::vector<TextFile>() : store_.contents_of(wheel.file, Origin::downloaded).texts;
    for (const TextFile& each : texts) {
      const std::string_view member = NestedPath(each.path).inside(wheel.file.name);
      if (member.ends_with(".dist-info/METADATA") && std::ranges::count(member, '/') == 1)
        text = each.read();
    }
    if (text) store_.keep(key_of("metadata", {wheel.file}), Splice(*text));
  }
  Package package{.name = wheel.name, .version = wheel.version};
  if (text)
    at_place([&] { return wheel.file.name + ": METADATA"; },
             [&] { archive::read_python_metadata(text->bytes(), package); });
  return package;
}

}  // namespace gpuship::scan
