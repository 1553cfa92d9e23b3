#include "commands/toolkit/mirror.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/needed_file.h"
#include "base/text.h"
#include "source/source.h"

namespace gpuship::toolkit {
namespace {

using source::Transfer;
using Outcome = Transfer::Outcome;

constexpr std::uint64_t kLargestManifest = 16 * kMiB;
constexpr std::chrono::milliseconds kFirstWait{250};
constexpr unsigned kMostDoublings = 6;

std::optional<ManifestName> parse_manifest_name(std::string_view file) {
  std::string_view label = file;
  if (!strip_prefix(label, "redistrib_") || !strip_suffix(label, ".json")) return std::nullopt;
  const std::string_view release = label.substr(0, label.find('-'));
  const auto version = DottedVersion::parse(release);
  if (!version) return std::nullopt;
  label.remove_prefix(release.size());
  const ManifestName name{*version,
                          strip_prefix(label, "-cuda") ? Version::parse(label) : std::nullopt};
  return name.file() == file ? std::optional(name) : std::nullopt;
}

}  // namespace

Mirror::Mirror(std::string_view address, unsigned retries, bool offline)
    : retries_(retries), offline_(offline) {
  remote_ = source::is_web_address(address);
  if (remote_) address = trim(address);
  const std::string local = source::path_of_address(address);
  if (!remote_) address = local;
  while (address.size() > 1 && strip_suffix(address, "/")) {
  }
  address_ = shown_address_ = address;
  if (!remote_ && is_folder(address_)) return;
  shown_address_ = source::shown_address(address);
  if (!remote_ && !offline)
    throw CommandError("--mirror \"{}\" is neither a folder nor an http or https address",
                       shown_address_);
  if (remote_) in_needed_file("--mirror", shown_address_, [&] { source::parse_url(address); });
}

std::string Mirror::place(const std::string& product, const std::string& path) const {
  return fmt::format("{}/{}/redist/{}", address_, product, path);
}

std::string Mirror::shown(const std::string& product, const std::string& path) const {
  return fmt::format("{}/{}/redist/{}", shown_address_, product, path);
}

Transfer Mirror::get(const std::string& place, std::uint64_t offset,
                     const source::Sink& sink) const {
  if (!remote_) {
    if (!is_file(place)) return {Outcome::absent, "it is not there"};
    try {
      const Buffer file = source::read_file(place);
      if (offset > file.bytes().size()) return {Outcome::no_resume};
      sink(file.bytes().text().substr(offset));
      return {};
    } catch (const InputError& error) {
      return {Outcome::refused, error.what()};
    }
  }
  if (offline_)
    return {Outcome::refused, "--offline forbids it, and no lock file and cache stand in"};
  return source::download({.url = source::parse_url(place), .offset = offset}, sink);
}

void Mirror::before_retry(unsigned failures, const Transfer& attempt,
                          const std::string& shown) const {
  const bool hopeless = attempt.outcome == Outcome::absent ||
                        attempt.outcome == Outcome::forbidden ||
                        attempt.outcome == Outcome::refused;
  if (hopeless || failures > retries_) {
    throw CommandError("cannot fetch {}{}: {}", shown,
                       hopeless ? "" : " in " + counted(failures, "attempt"), attempt.cause);
  }
  if (failures > 0)
    std::this_thread::sleep_for(kFirstWait * (1U << std::min(failures - 1, kMostDoublings)));
}

Mirror::Reply Mirror::read(const std::string& product, const std::string& path) const {
  for (unsigned failures = 1;; ++failures) {
    std::string text;
    const Transfer attempt = get(place(product, path), 0, [&](std::string_view more) {
      text += more.substr(0, kLargestManifest + 1);
      return text.size() <= kLargestManifest;
    });
    if (text.size() > kLargestManifest)
      throw CommandError("{} is larger than the limit of {}", shown(product, path),
                         human_bytes(kLargestManifest));
    if (attempt.outcome == Outcome::whole) return {text};
    if (attempt.outcome == Outcome::forbidden) return {.forbidden = true};
    // Servers have many ways to refuse the listing of a folder.
    if (attempt.outcome == Outcome::absent || (path.empty() && attempt.outcome == Outcome::refused))
      return {};
    before_retry(failures, attempt, shown(product, path));
  }
}

std::vector<ManifestName> Mirror::manifests(const std::string& product) const {
  const std::string listing = remote_ ? read(product, "").text.value_or("")
                                      : join(list_names(place(product, ""), false), "/");
  std::vector<ManifestName> names;
  for (const std::string_view word : split(listing, "/\"'<>= \r\n")) {
    if (const auto name = parse_manifest_name(word)) names.push_back(*name);
  }
  std::ranges::sort(names, [](const ManifestName& a, const ManifestName& b) {
    return std::tie(a.version, a.cuda) > std::tie(b.version, b.cuda);
  });
  names.erase(std::ranges::unique(names, {}, &ManifestName::label).begin(), names.end());
  return names;
}

void Mirror::fetch(const std::string& product, const std::string& path, std::uint64_t bytes,
                   const GrowingFile& file, Progress& progress) const {
  // An attempt that gets further than any before it is no failure.
  std::uint64_t furthest = file.size();
  bool resumes = true;
  for (unsigned failures = 0; file.size() < bytes;) {
    if (!resumes) file.clear();
    std::uint64_t size = file.size();
    std::string fault;
    const Transfer attempt = get(place(product, path), size, [&](std::string_view more) {
      if (more.size() > bytes - size)
        fault = fmt::format("{} is longer than the {} that its manifest gives",
                            shown(product, path), counted(bytes, "byte"));
      if (fault.empty() && !file.append(Bytes(more)))
        fault = fmt::format("cannot write {}: {}", file.path(), last_system_error());
      size += more.size();
      if (size > furthest)
        progress.add_downloaded(std::min<std::uint64_t>(more.size(), size - furthest));
      return fault.empty();
    });
    if (!fault.empty()) {
      file.clear();
      throw CommandError("{}", fault);
    }
    if (attempt.outcome == Outcome::no_resume && std::exchange(resumes, false)) continue;
    if (size == bytes) return;
    failures = size > furthest ? 0 : failures + 1;
    furthest = std::max(furthest, size);
    const Transfer short_file{
        Outcome::broken,
        fmt::format("it ends after {} of {}", with_commas(size), counted(bytes, "byte"))};
    if (attempt.outcome == Outcome::whole && !remote_) failures = retries_ + 1;
    before_retry(failures,
                 attempt.outcome == Outcome::whole || attempt.cause.empty() ? short_file : attempt,
                 shown(product, path));
  }
}

}  // namespace gpuship::toolkit
