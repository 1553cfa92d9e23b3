#include "scan/listing_store.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "scan/cached_listing.h"
#include "scan/layers.h"

namespace gpuship::scan {
namespace {

using source::RemoteFile;

// A weak hash names a file only together with its name. What was held to a requirement's hashes is
// known by those too.
std::string identity_by_hash(const RemoteFile& file) {
  if (codec::is_strong(file.digest) && file.one_of.empty()) return file.digest;
  return fmt::format("{} {} {}", file.digest, file.name, join(file.one_of, " "));
}

std::string place_of(const RemoteFile& file) {
  return fmt::format("place {} {}{} {}", file.name, file.path, file.url.text,
                     join(file.one_of, " "));
}

// The name too, since what a file is taken for can depend on it.
std::string subject_of(const RemoteFile& file, Origin origin, const std::string& identity) {
  return fmt::format("contents {} {} {}", static_cast<int>(origin), identity, file.name);
}

// One listing serves all commands that decode no more than a verdict needs.
Options with_all_of_host_files(Options options) {
  options.find_opened_libraries = true;
  options.read_symbols = true;
  return options;
}

// Without what only a manifest beside the file could have needed.
Contents for_keeping(Contents contents, const std::string& name, Origin origin,
                     std::uint64_t bytes) {
  flatten_images(contents);
  contents.documents.clear();
  contents.digests.clear();
  std::erase_if(contents.listings,
                [&](const auto& each) { return origin != Origin::layer || each.first != name; });
  if (origin != Origin::layer && contents.files.empty()) contents.files.push_back({name, bytes});
  contents.download_bytes = bytes;
  return contents;
}

}  // namespace

ListingStore::ListingStore(const source::Cache& cache, Options options, ThreadPool& pool,
                           Progress& progress)
    : cache_(cache),
      options_(with_all_of_host_files(std::move(options))),
      pool_(pool),
      progress_(progress),
      scans_(pool.jobs()) {}

std::string ListingStore::key_for(std::string_view subject, const Options& options) {
  if (options.wants && options.wanted_as.empty()) return {};
  // Symbols are kept as hashes, which another C++ library makes in another way.
  const auto& [depth, entries, file_bytes, image_bytes, ratio] = options.limits;
  return fmt::format("{} {} {} {} {} {} {} {} {}", scan_version(), Symbols::key_of("symbol"),
                     options.wants ? options.wanted_as : "", depth, entries, file_bytes,
                     image_bytes, ratio, subject);
}

std::optional<Buffer> ListingStore::find(const std::string& key) const {
  return key.empty() ? std::nullopt : cache_.find(key);
}

void ListingStore::keep(const std::string& key, const Splice& content) const {
  if (!key.empty()) cache_.keep(key, content);
}

std::optional<std::string> ListingStore::ask_identity(const RemoteFile& file) {
  if (file.client == nullptr) {
    const Buffer bytes =
        at_place([&] { return file.path; }, [&] { return source::read_file(file.path); });
    source::refuse_other_hash(file, bytes.bytes());
    std::string digest = codec::digest_like("", bytes.bytes());
    if (!file.digest.empty() && digest != file.digest &&
        !codec::has_digest(bytes.bytes(), file.digest))
      throw InputError("{} does not have the hash {}", file.path, file.digest);
    return digest;
  }
  const std::optional<Buffer> entry = cache_.find(place_of(file));
  if (!entry) return std::nullopt;
  const std::string_view text = entry->bytes().text();
  const std::string condition(text.substr(text.find(' ') + 1));
  if (!file.client->network().is_offline &&
      (condition.empty() || !file.client->is_unchanged(file.url, condition)))
    return std::nullopt;
  return std::string(text.substr(0, text.find(' ')));
}

std::optional<std::string> ListingStore::identity_of(const RemoteFile& file) {
  if (file.client != nullptr && !file.digest.empty()) return identity_by_hash(file);
  std::unique_lock lock(mutex_);
  if (const auto known = identities_.find(place_of(file)); known != identities_.end())
    return known->second;
  lock.unlock();
  const std::optional<std::string> identity = ask_identity(file);
  lock.lock();
  return identities_.try_emplace(place_of(file), identity).first->second;
}

bool ListingStore::has(const RemoteFile& file) {
  if (file.client == nullptr) return true;
  const std::optional<std::string> identity = identity_of(file);
  return identity && cache_.has(key_for(subject_of(file, Origin::downloaded, *identity)));
}

std::optional<Contents> ListingStore::kept(const RemoteFile& file, Origin origin) {
  const std::optional<std::string> identity = identity_of(file);
  const auto entry = identity ? find(key_for(subject_of(file, origin, *identity))) : std::nullopt;
  if (!entry) return std::nullopt;
  return unpack_contents(entry->bytes(), *options_.names);
}

Contents ListingStore::scan_and_keep(const RemoteFile& file, Origin origin, Download download,
                                     const std::string& identity,
                                     archive::ZipLookahead* lookahead) {
  std::vector<std::pair<std::string, Contents>> listings;
  const auto scan_with = [&](const Options& options) {
    const std::scoped_lock turn(scans_);
    Budget budget(options.limits, download.bytes.bytes().size());
    Contents contents =
        for_keeping(descend(file.name, origin, download.bytes, options, *options.names,
                            {pool_, workspace_, budget, progress_}, lookahead),
                    file.name, origin, download.bytes.bytes().size());
    // Without a hash, a file that cannot be read may be one that came in part.
    const bool is_suspect =
        file.digest.empty() && std::ranges::count(contents.remarks, file.name, &Remark::path) > 0;
    if (std::string key = key_for(subject_of(file, origin, identity), options);
        !key.empty() && !is_suspect)
      listings.emplace_back(std::move(key), contents);
    return contents;
  };
  // While the file is here, since the plain listing is the one that is asked for most.
  Options plain = options_;
  plain.wants = nullptr;
  plain.on_decoded = nullptr;
  if (options_.wants && !cache_.has(key_for(subject_of(file, origin, identity), plain)))
    scan_with(plain);
  Contents contents = scan_with(options_);
  // Nobody waits for this but another who wants the same file, and they wait for its part.
  auto task = std::async(std::launch::async,
                         [this, done = std::move(download), all = std::move(listings)]() mutable {
                           const Download held = std::move(done);
                           for (const auto& [key, listing] : std::exchange(all, {}))
                             keep(key, pack(listing));
                         });
  const std::scoped_lock lock(mutex_);
  keeping_.push_back(std::move(task));
  return contents;
}

// The most that the file may have.
std::uint64_t ListingStore::spend(const RemoteFile& file, std::uint64_t present) {
  if (!allowance_ || file.client->network().is_offline) return options_.limits.file_bytes;
  const std::optional<std::uint64_t> size =
      file.bytes ? file.bytes : file.client->size_of(file.url);
  const std::scoped_lock lock(mutex_);
  const std::uint64_t needed = size ? *size - std::min(*size, present) : 0;
  if (needed > *allowance_ || (!size && *allowance_ == 0)) throw OverAllowance();
  *allowance_ -= needed;
  return std::min(size.value_or(*allowance_), options_.limits.file_bytes);
}

Contents ListingStore::fetch(const RemoteFile& file, Origin origin) {
  if (file.client->network().is_offline)
    throw InputError("{} is not in the cache{}, and --offline forbids fetching it",
                     file.url.shown(), options_.wants ? " with its images decoded" : "");
  const auto part = std::make_shared<const GrowingFile>(
      cache_.path_of_part(file.digest.empty() ? place_of(file) : identity_by_hash(file)));
  // Another run may have held it, and finished.
  if (std::optional<Contents> contents = kept(file, origin)) {
    part->remove();
    return std::move(*contents);
  }
  archive::ZipLookahead lookahead(*part, options_.limits, pool_, workspace_);
  const auto [digest, condition] =
      file.client->fetch(file, *part, spend(file, part->size()), progress_,
                         std::bind_front(&archive::ZipLookahead::on_size, &lookahead));
  lookahead.finish();
  Download download{{nullptr, [part](void* /*none*/) { part->remove(); }},
                    source::read_file(part->path())};
  source::refuse_other_hash(file, download.bytes.bytes());
  if (file.digest.empty()) {
    cache_.keep(place_of(file), Splice(Buffer::holding(digest + " " + condition)));
    const std::scoped_lock lock(mutex_);
    identities_[place_of(file)] = digest;
    if (allowance_ && !file.bytes)
      *allowance_ -= std::min(*allowance_, download.bytes.bytes().size());
  }
  return scan_and_keep(file, origin, std::move(download),
                       file.digest.empty() ? digest : identity_by_hash(file), &lookahead);
}

Contents ListingStore::contents_of(const RemoteFile& file, Origin origin) {
  try {
    if (std::optional<Contents> contents = kept(file, origin)) return std::move(*contents);
    if (file.client != nullptr) return fetch(file, origin);
    return scan_and_keep(file, origin, {.bytes = source::read_file(file.path)},
                         identity_of(file).value_or(""), nullptr);
  } catch (const BudgetError& error) {
    throw InputError("{} {}", file.name, error.what());
  } catch (const std::bad_alloc&) {
    throw InputError("{} needs more memory than there is", file.name);
  }
}

}  // namespace gpuship::scan
