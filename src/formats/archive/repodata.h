#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

// The index of a conda channel, after CEPs 15, 16 and 36. One can have hundreds of megabytes, so
// only what is said of one name is kept. All of it throws InputError.
namespace gpuship::archive {

struct CondaRecord {
  std::string file;
  std::string version;
  std::string build;
  std::uint64_t build_number = 0;
  std::uint64_t timestamp = 0;
  std::string digest;
  std::optional<std::uint64_t> bytes;
  std::vector<std::string> depends;
  bool tracks_features = false;  // which makes solvers shun it
};

struct Repodata {
  std::string base_url;  // of the files
  std::vector<CondaRecord> records;
  // Only an index of shards has these.
  std::string shards_base_url;
  std::string shard;  // the SHA-256 of the name's, in hex
};

enum class Encoding : std::uint8_t { json, msgpack };

// Of repodata.json, an index of shards or a shard, once it is decompressed.
Repodata read_repodata(Bytes file, Encoding encoding, std::string_view name);

// What read_repodata reads back as JSON.
std::string write_repodata(const std::vector<CondaRecord>& records);

// "pytorch=2.8=cuda*", "pytorch >=2.7,<3" or "libtorch 2.8.0 cuda129_*".
struct MatchSpec {
  std::string channel;  // before "::"
  std::string name;
  std::string version;
  std::string build;

  bool matches(const CondaRecord& record) const;
  bool is_exact() const;
};

MatchSpec read_match_spec(std::string_view text);

bool is_older_conda_version(std::string_view a, std::string_view b);

}  // namespace gpuship::archive
