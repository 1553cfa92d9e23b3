#include "formats/archive/wheel_editor.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/text.h"
#include "formats/archive/package_metadata.h"
#include "formats/archive/wheel_record.h"
#include "formats/archive/zip.h"

namespace gpuship::archive {
namespace {

class WheelEditor {
 public:
  WheelEditor(Bytes wheel, const Work& work)
      : members_(read_zip(wheel, work.budget, true)), work_(work) {
    for (const ZipMember& member : members_) {
      std::string_view stem = member.name;
      if (!strip_suffix(stem, ".dist-info/METADATA") || contains(stem, "/")) continue;
      if (!stem_.empty()) throw InputError("it has two .dist-info folders");
      stem_ = stem;
    }
    if (stem_.empty() || own("RECORD") == members_.end())
      throw InputError(
          "it is no wheel, since it has no .dist-info folder with METADATA and RECORD");
  }

  WheelIdentity identity() {
    Package package;
    read_python_metadata(Bytes(text_of("METADATA")), package);
    if (package.name.empty() || package.version.empty())
      throw InputError("its METADATA has no Name or no Version");
    const bool is_variant = own("variant.json") != members_.end();
    return {package.name, package.version,
            is_variant ? std::optional(text_of("variant.json")) : std::nullopt};
  }

  Splice with(const WheelIdentity& fresh) {
    const WheelIdentity old = identity();
    record_ = text_of("RECORD");
    if (fresh.variant && !old.variant) {
      ZipMember added = *own("METADATA");
      added.name = names_.emplace_back(stem_ + ".dist-info/variant.json");
      members_.insert(own("RECORD"), added);
      record_.insert(record_.starts_with("\xEF\xBB\xBF") ? 3 : 0,
                     fmt::format("{},,\n", added.name));
    }
    if (fresh.variant != old.variant) replace("variant.json", fresh.variant.value_or(""));
    const bool is_renamed = fresh.name != old.name || fresh.version != old.version;
    if (is_renamed) replace("METADATA", metadata_for(old, fresh));
    const RE2 own_folder(
        R"((?m)^((?:\xEF\xBB\xBF)?"?))" + RE2::QuoteMeta(stem_) + R"((\.(?:dist-info|data)/))",
        RE2::Latin1);
    const std::string renamed = "\\1" + (is_renamed ? fresh.stem() : stem_) + "\\2";
    RE2::GlobalReplace(&record_, own_folder, renamed);
    replace("RECORD", record_);
    for (ZipMember& member : members_) {
      if (!member.name.starts_with(stem_)) continue;
      RE2::Replace(&names_.emplace_back(member.name), own_folder, renamed);
      member.name = names_.back();
    }
    return write_zip(members_);
  }

 private:
  std::vector<ZipMember>::iterator own(std::string_view name) {
    return std::ranges::find(members_, fmt::format("{}.dist-info/{}", stem_, name),
                             &ZipMember::name);
  }

  std::string text_of(std::string_view name) {
    return std::string(unpack_zip_member(*own(name), work_).bytes().text());
  }

  void replace(std::string_view name, const std::string& text) {
    ZipMember& member = *own(name);
    member = with_content(member, Bytes(text), work_.workspace, spool_);
    record_ = revise_record(record_, [&](const std::string& path, std::string_view /*size*/) {
      return path == member.name ? std::optional(hash_and_size(Bytes(text))) : std::nullopt;
    });
  }

  // An extra may require other extras of its own project, which must not bring in the whole wheel.
  std::string metadata_for(const WheelIdentity& old, const WheelIdentity& fresh) {
    static const RE2 field(
        R"((?i)((name|version|requires-dist):[ \t]*)([^\s\[(;<>=!~@]*)((?s:.*)))", RE2::Latin1);
    const std::string text = text_of("METADATA");
    std::string revised;
    std::string_view rest = text;
    while (!rest.empty() && !rest.starts_with('\n') && !rest.starts_with("\r\n")) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      std::string start;
      std::string key;
      std::string word;
      std::string end;
      if (!RE2::FullMatch(line, field, &start, &key, &word, &end)) {
        revised += line;
      } else if (lower_case(key) == "version") {
        revised += start + fresh.version + (line.ends_with("\r\n") ? "\r\n" : "\n");
      } else {
        revised +=
            start
                .append(normal_package_name(word) == normal_package_name(old.name) ? fresh.name
                                                                                   : word)
                .append(end);
      }
    }
    return revised.append(rest);
  }

  std::vector<ZipMember> members_;
  const Work& work_;
  std::string stem_;
  std::string record_;
  std::deque<std::string> names_;
  Spool spool_;
};

}  // namespace

std::string WheelIdentity::stem() const {
  return replace_all(normal_package_name(name), "-", "_") + "-" + replace_all(version, "-", "_");
}

WheelIdentity read_wheel_identity(Bytes wheel, const Work& work) {
  return WheelEditor(wheel, work).identity();
}

Splice with_identity(Bytes wheel, const WheelIdentity& identity, const Work& work) {
  return WheelEditor(wheel, work).with(identity);
}

}  // namespace gpuship::archive
