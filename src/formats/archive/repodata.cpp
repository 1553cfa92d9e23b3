#include "formats/archive/repodata.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/json_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "formats/python/requirement.h"

namespace gpuship::archive {
namespace {

using RepoJson = nlohmann::json;

// Gets the document's values one by one, with the keys that lead to each.
class RecordCollector {
 public:
  explicit RecordCollector(std::string_view name) : name_(name) {}

  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool number_float(double /*value*/, const std::string& /*text*/) { return true; }
  bool number_integer(std::int64_t value) {
    return value < 0 || number_unsigned(static_cast<std::uint64_t>(value));
  }
  bool number_unsigned(std::uint64_t value) {
    CondaRecord* own = record();
    if (own != nullptr && keys_.back() == "size") own->bytes = value;
    if (own != nullptr && keys_.back() == "build_number") own->build_number = value;
    if (own != nullptr && keys_.back() == "timestamp") own->timestamp = value;
    return true;
  }
  // Shards have hashes as bytes.
  bool binary(const RepoJson::binary_t& bytes) {
    return string(codec::in_hex(Bytes(bytes.data(), bytes.size()).text()));
  }
  bool string(const std::string& value) {
    if (keys_.size() == 2 && keys_[0] == "info" && keys_[1] == "base_url") data_.base_url = value;
    if (keys_.size() == 2 && keys_[1] == "shards_base_url") data_.shards_base_url = value;
    if (keys_.size() == 2 && keys_[0] == "shards" && keys_[1] == name_) data_.shard = value;
    CondaRecord* own = record();
    if (own == nullptr) return true;
    const std::string& key = keys_.back();
    if (key == "depends") own->depends.push_back(value);
    if (key == "track_features") own->tracks_features = !value.empty();
    if (key != "sha256" && (key != "md5" || !own->digest.empty())) return true;
    own->digest = codec::digest_named(key, value);
    if (own->digest.empty()) throw InputError("{} has the {} \"{}\"", own->file, key, value);
    return true;
  }
  bool start_object(std::size_t /*size*/) {
    keys_.emplace_back();
    return enter();
  }
  bool key(const std::string& text) {
    keys_.back() = text;
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return end_array();
  }
  bool start_array(std::size_t /*size*/) { return enter(); }
  bool end_array() {
    --depth_;
    return true;
  }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const std::exception& error) {
    throw InputError("it is no index of a conda channel: {}", cause_of(error));
  }

  Repodata take() {
    for (auto& [file, each] : records_) data_.records.push_back(std::move(each));
    return std::move(data_);
  }

 private:
  bool enter() {
    constexpr unsigned kDeepest = 16;
    if (++depth_ > kDeepest) throw InputError("it nests too deeply to be the index of a channel");
    return true;
  }

  // That the value is a field of, if it is of our name. Its file's name says so.
  CondaRecord* record() {
    const bool is_v3 = keys_.size() == 4 && keys_[0] == "v3";
    if (!is_v3 && (keys_.size() != 3 || !keys_[0].starts_with("packages"))) return nullptr;
    if (!keys_[keys_.size() - 2].starts_with(name_)) return nullptr;
    static const RE2 form(R"(([\w.-]+)-([\w.+!]+)-([\w.+]+)\.(?:conda|tar\.bz2))");
    CondaRecord named{.file = is_v3 ? keys_[2] + "." + keys_[1] : keys_[1]};
    std::string name;
    if (!RE2::FullMatch(named.file, form, &name, &named.version, &named.build) || name != name_)
      return nullptr;
    return &records_.try_emplace(named.file, named).first->second;
  }

  std::string_view name_;
  std::vector<std::string> keys_;
  unsigned depth_ = 0;
  std::map<std::string, CondaRecord> records_;
  Repodata data_;
};

bool meets_conda_clause(std::string_view version, std::string_view clause) {
  const std::string_view sign = clause.substr(0, clause.find_first_not_of("<>=!~"));
  std::string_view bound = clause.substr(sign.size());
  const bool is_prefix = strip_suffix(bound, ".*") || strip_suffix(bound, "*") || sign == "=";
  const bool is_older = is_older_conda_version(version, bound);
  const bool is_newer = is_older_conda_version(bound, version);
  if (sign == "~=") return python::satisfies(version, clause) == true;
  if (sign.starts_with('<')) return is_older || (sign == "<=" && !is_newer);
  if (sign.starts_with('>')) return is_newer || (sign == ">=" && !is_older);
  const bool is_same =
      (!is_older && !is_newer) ||
      (is_prefix && (bound.empty() || version.starts_with(std::string(bound) + ".")));
  return is_same == (sign != "!=");
}

}  // namespace

Repodata read_repodata(Bytes file, Encoding encoding, std::string_view name) {
  RecordCollector collector(name);
  const std::string_view text = file.text();
  RepoJson::sax_parse(text.begin(), text.end(), &collector,
                      encoding == Encoding::json ? RepoJson::input_format_t::json
                                                 : RepoJson::input_format_t::msgpack);
  return collector.take();
}

std::string write_repodata(const std::vector<CondaRecord>& records) {
  RepoJson packages = RepoJson::object();
  for (const CondaRecord& record : records) {
    RepoJson& entry = packages[record.file];
    entry["build_number"] = record.build_number;
    entry["timestamp"] = record.timestamp;
    entry["depends"] = record.depends;
    if (record.bytes) entry["size"] = *record.bytes;
    if (record.tracks_features) entry["track_features"] = "some";
    if (const std::size_t colon = record.digest.find(':'); colon != std::string::npos)
      entry[record.digest.substr(0, colon)] = record.digest.substr(colon + 1);
  }
  return RepoJson{{"packages", packages}}.dump(-1, ' ', false, RepoJson::error_handler_t::replace);
}

bool MatchSpec::matches(const CondaRecord& record) const {
  const auto meets_all = [&](std::string_view clauses) {
    return std::ranges::all_of(split(clauses, ","), [&](std::string_view clause) {
      return meets_conda_clause(record.version, clause);
    });
  };
  return (version.empty() || std::ranges::any_of(split(version, "|"), meets_all)) &&
         (build.empty() || matches_glob(build, record.build));
}

bool MatchSpec::is_exact() const {
  std::string_view number = version;
  strip_prefix(number, "==");
  return !number.empty() && number.find_first_of("<>=!~*|,") == std::string_view::npos;
}

MatchSpec read_match_spec(std::string_view text) {
  static const RE2 form(R"(\s*(?:(\S+)::)?([\w.-]+)\s*)"
                        R"((?:((?:[<>=!~]*\s*[\w.*+!-]+\s*[,|]\s*)*[<>=!~]*\s*[\w.*+!-]+))"
                        R"((?:(?:\s+|=)([\w.*+]+))?)?\s*)");
  MatchSpec spec;
  if (!RE2::FullMatch(text, form, &spec.channel, &spec.name, &spec.version, &spec.build))
    throw InputError("\"{}\" is not in the form NAME=VERSION or NAME=VERSION=BUILD", text);
  spec.name = lower_case(spec.name);
  std::erase_if(spec.version, is_space);
  return spec;
}

bool is_older_conda_version(std::string_view a, std::string_view b) {
  const auto order = python::compare_versions(a, b);
  return order ? std::is_lt(*order) : is_naturally_before(a, b);
}

}  // namespace gpuship::archive
