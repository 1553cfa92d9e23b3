#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "formats/archive/member.h"
#include "model/inventory.h"
#include "scan/text_file.h"

namespace gpuship::scan {

// A link to a file that the scan has read under the path `first`.
struct OtherName {
  std::string path;
  std::string first;
  bool is_symbolic = false;
  bool has_code = false;  // once try_other_names has run
};

// What was found in part of an input.
struct Contents {
  std::vector<Binary> binaries;
  std::vector<Remark> remarks;
  // Whether a tar is a layer of a container image shows only once the manifest has been seen, so
  // every tar's names are kept, and every small file that could be a manifest. Both are by path.
  std::map<std::string, std::vector<archive::Member>> listings;
  std::map<std::string, std::string> documents;
  std::vector<Loadable> loadables;
  std::vector<InstalledFile> files;
  std::vector<TextFile> texts;
  // Of each file that is named like a part of an image, by path.
  struct Digest {
    std::string hex;
    bool of_plain_tar = false;
  };
  std::map<std::string, Digest> digests;
  std::vector<ImageDemands> container_images;
  std::vector<System> systems;
  std::vector<OtherName> other_names;
  std::optional<std::uint64_t> download_bytes;  // of one remote file; add() leaves it out

  void add(Contents&& other) {
    std::ranges::move(other.binaries, std::back_inserter(binaries));
    std::ranges::move(other.remarks, std::back_inserter(remarks));
    std::ranges::move(other.loadables, std::back_inserter(loadables));
    std::ranges::move(other.files, std::back_inserter(files));
    std::ranges::move(other.texts, std::back_inserter(texts));
    listings.merge(other.listings);
    documents.merge(other.documents);
    digests.merge(other.digests);
    std::ranges::move(other.container_images, std::back_inserter(container_images));
    std::ranges::move(other.systems, std::back_inserter(systems));
    std::ranges::move(other.other_names, std::back_inserter(other_names));
  }
};

}  // namespace gpuship::scan
