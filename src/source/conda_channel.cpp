#include "source/conda_channel.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "model/inventory.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

using archive::CondaRecord;

constexpr std::uint64_t kLargestRepodata = kGiB;

archive::Repodata read_packed(const Buffer& file, archive::Encoding encoding, const Place& place,
                              const std::string& name) {
  return at_place([&] { return place.shown(); },
                  [&] {
                    return archive::read_repodata(decompressed(file, kLargestRepodata).bytes(),
                                                  encoding, name);
                  });
}

// `link` may be empty, or lack its last slash.
Place folder_at(const Place& subdir, const std::string& link) {
  Place own = subdir.below("");
  if (link.empty()) return own;
  if (own.url) return Place{.url = own.url->resolve(link)}.below("");
  return is_web_address(link) ? Place::of(link).below("") : own.below(link);
}

bool is_for_python(const CondaRecord& record, const std::optional<Version>& python) {
  return !python || std::ranges::all_of(record.depends, [&](const std::string& each) {
    if (!each.starts_with("python ") && !each.starts_with("python_abi ")) return true;
    return archive::MatchSpec{.version = archive::read_match_spec(each).version}.matches(
        {.version = python->text() + ".99"});
  });
}

// What tells builds for one toolkit or vendor from those for another.
std::string toolkit_of(const CondaRecord& record) {
  std::string toolkit;
  for (const std::string& each : record.depends) {
    for (const char* start : {"cuda-version", "cudatoolkit", "__cuda", "rocm-", "hip-"}) {
      if (each.starts_with(start)) toolkit += each;
    }
  }
  return toolkit;
}

bool is_preferred(const CondaRecord& a, const CondaRecord& b) {
  if (archive::is_older_conda_version(b.version, a.version)) return true;
  const auto rank = [](const CondaRecord& each) {
    return std::tuple(!each.tracks_features, each.build_number, each.file.ends_with(".conda"),
                      each.timestamp);
  };
  return !archive::is_older_conda_version(a.version, b.version) && rank(a) > rank(b);
}

}  // namespace

std::optional<Buffer> CondaChannels::document(const Place& place) {
  if (!place.url)
    return is_file(place.folder) ? std::optional(read_file(place.folder)) : std::nullopt;
  std::unique_lock lock(mutex_);
  auto& kept = documents_[place.url->text];
  if (!kept.valid()) {
    kept = std::async(std::launch::deferred, [this, url = *place.url] {
      const Client::Document got =
          web_.get({.url = url, .headers = {"Accept-Encoding: gzip"}}, kLargestRepodata);
      return got.reply.outcome == Transfer::Outcome::whole ? std::optional(got.body) : std::nullopt;
    });
  }
  const auto shared = kept;
  lock.unlock();
  return shared.get();
}

std::optional<CondaChannels::Records> CondaChannels::from_shards(const Place& subdir,
                                                                 const std::string& name) {
  const Place list = subdir.below("repodata_shards.msgpack.zst");
  const std::optional<Buffer> file = document(list);
  if (!file) return std::nullopt;
  const archive::Repodata index = read_packed(*file, archive::Encoding::msgpack, list, name);
  Records found{folder_at(subdir, index.base_url)};
  if (index.shard.empty()) return found;
  const std::string digest = codec::digest_named("sha256", index.shard);
  if (digest.empty()) throw InputError("{} names no SHA-256 for {}", list.shown(), name);
  const Place place = folder_at(subdir, index.shards_base_url).below(index.shard + ".msgpack.zst");
  const std::optional<Buffer> shard = document(place);
  // A mirror may have copied the list, and not the shards.
  if (!shard) return std::nullopt;
  if (!codec::has_digest(shard->bytes(), digest))
    throw InputError("{} does not have the hash that it is named by", place.shown());
  found.records = read_packed(*shard, archive::Encoding::msgpack, place, name).records;
  return found;
}

CondaChannels::Records CondaChannels::records_in(const Place& subdir, const std::string& name) {
  const std::string key = fmt::format("records 1 {} {}", subdir.url ? subdir.url->text : "", name);
  if (const auto kept = subdir.url && web_.network().is_offline ? cache_.find(key) : std::nullopt)
    return {subdir.below(""),
            archive::read_repodata(kept->bytes(), archive::Encoding::json, name).records};
  std::optional<Records> found = from_shards(subdir, name);
  for (const char* whole : {"repodata.json.zst", "repodata.json"}) {
    const std::optional<Buffer> file = found ? std::nullopt : document(subdir.below(whole));
    if (!file) continue;
    archive::Repodata data = read_packed(*file, archive::Encoding::json, subdir.below(whole), name);
    found = {folder_at(subdir, data.base_url), std::move(data.records)};
  }
  if (!found) found = {subdir, {}, false};
  if (subdir.url)
    cache_.keep(key, Splice(Buffer::holding(archive::write_repodata(found->records))));
  return *found;
}

Choice CondaChannels::choose(const archive::MatchSpec& spec, const Wish& wish) {
  Choice choice;
  for (const Index& channel : web_.settings().indexes) {
    const Place top = Place::of(channel.address);
    std::vector<std::pair<CondaRecord, Place>> all;
    bool is_channel = false;
    for (const std::string& subdir :
         {platform_name(wish.platform.cpu, wish.platform.windows), std::string("noarch")}) {
      Records found = records_in(top.below(subdir), spec.name);
      is_channel = is_channel || found.is_channel;
      for (CondaRecord& record : found.records) all.emplace_back(std::move(record), found.base);
    }
    if (!is_channel) throw InputError("{} is no conda channel, or wants a password", top.shown());
    choice.asked.push_back(top.shown());
    std::ranges::stable_sort(all, is_preferred,
                             [](const auto& each) -> auto& { return each.first; });
    std::set<std::pair<std::string, std::string>> kinds;
    for (const auto& [record, base] : all) {
      const std::string& version = record.version;
      if (!spec.matches(record)) {
        add_once(choice.others, spec.build.empty() ? version : version + "=" + record.build);
      } else if (!wish.takes_prereleases && python::is_prerelease(version)) {
        choice.skipped.push_back({version, Skipped::Why::prerelease});
      } else if (!is_for_python(record, wish.platform.python)) {
        choice.skipped.push_back({version, Skipped::Why::other_platform, "other Pythons"});
      } else if (kinds.emplace(version, toolkit_of(record)).second) {
        choice.releases.push_back(
            {.kind = Package::Kind::conda,
             .name = spec.name,
             .version = version,
             .file = web_.file_of({record.file, record.file, record.digest, record.bytes}, base),
             .index = channel,
             .build = record.build,
             .depends = record.depends});
      }
    }
    if (!all.empty()) break;
  }
  std::set<std::string> versions;
  for (const Release& release : choice.releases) versions.insert(release.version);
  std::erase_if(choice.skipped,
                [&](const Skipped& each) { return !versions.insert(each.version).second; });
  return choice;
}

}  // namespace gpuship::source
