#include "output/sarif.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/outside_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "model/stable_path.h"
#include "output/annotations.h"
#include "output/json.h"

namespace gpuship {
namespace {

std::string uri_of(std::string_view path) {
  const std::string_view drive = root_of(path).substr(0, root_of(path).find(':') + 1);
  std::string uri =
      is_absolute(path) ? fmt::format("file://{}{}", drive.empty() ? "" : "/", drive) : "";
  for (const char c : normal_path(without_credentials(path.substr(drive.size())))) {
    const bool plain = is_alphanumeric(c) || contains("/-._~", {&c, 1});
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

// Brackets would make a link, and braces a placeholder.
Json message_of(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return {{"text", escaped}};
}

Json rule_of(const catalog::Explanation& row) {
  return {{"id", row.code},
          {"shortDescription", message_of(row.summary)},
          {"fullDescription", message_of(row.meaning.empty() ? row.summary : row.meaning)},
          {"help", message_of(row.fix)},
          {"defaultConfiguration", {{"level", row.severity}}}};
}

// The file on disk.
std::string_view outer_path(std::string_view path) {
  std::string_view outer = path;
  for (const std::string_view level : NestedPath(path).levels()) {
    outer = level;
    if (exists(std::string(level))) break;
  }
  return outer;
}

// GitHub tells alerts apart by their path, so a version in it would close and reopen each of them
// with every release.
std::string without_versions(std::string_view path) {
  static const RE2 of_library(R"(\.so(?:\.\d+)+$)", RE2::Latin1);
  static const RE2 of_wheel(R"(-\d[^-/]*(?:-\d[^-/]*)?((?:-[^-/]+){3}\.whl)$)", RE2::Latin1);
  static const RE2 of_conda(R"(-\d[^-/]*-[^-/]+(\.conda|\.tar\.bz2)$)", RE2::Latin1);
  static const RE2 of_others(R"([-_]v?\d+(?:\.\d+)+(?:\.?(?:a|b|rc|post|dev)\d+)*(?:-\d+)?)",
                             RE2::Latin1);
  const std::size_t start = path.rfind('/') + 1;
  std::string name(path.substr(start));
  if (!RE2::Replace(&name, of_library, ".so") && !RE2::Replace(&name, of_wheel, "\\1") &&
      !RE2::Replace(&name, of_conda, "\\1"))
    RE2::Replace(&name, of_others, "");
  return std::string(path.substr(0, start)) + name;
}

// `seen` counts the results so far by what they are about.
Json result_of(const Finding& finding, std::size_t rule, std::map<std::string, unsigned>& seen) {
  const std::string_view outer = outer_path(finding.path);
  const bool in_policy = finding.code == FindingCode::unused_accept;
  const std::string uri = uri_of(in_policy ? std::string(outer) : without_versions(outer));
  Json location = {{"physicalLocation",
                    {{"artifactLocation", {{"uri", uri}}},
                     {"region", {{"startLine", in_policy ? finding.policy_line : 1}}}}}};
  if (outer != finding.path) {
    location["logicalLocations"] = Json::array(
        {{{"fullyQualifiedName", NestedPath(finding.path).inside(outer)}, {"kind", "module"}}});
  }
  // So that an alert stays the same alert in the next release.
  std::string identity = fmt::format("{} {} {}", name_of(finding.code),
                                     stable_path(outer, finding.path), join(finding.gpus, ","));
  for (const KernelFamily& family : finding.families) identity += " " + family.name;
  const std::string hash = codec::sha256_in_hex(Bytes(identity)).substr(0, 16);
  return {{"ruleId", name_of(finding.code)},
          {"ruleIndex", rule},
          {"level", name_of(finding.severity)},
          {"message", message_of(standalone_message(finding))},
          {"locations", Json::array({location})},
          {"partialFingerprints",
           {{"primaryLocationLineHash", fmt::format("{}:{}", hash, ++seen[uri + hash])}}},
          {"properties", {{"gpus", finding.gpus}}}};
}

}  // namespace

std::string sarif(const std::vector<Finding>& findings, const catalog::Catalog& catalog) {
  Json rules = Json::array();
  Json results = Json::array();
  std::vector<FindingCode> codes;
  std::map<std::string, unsigned> seen;
  for (const Finding& finding : findings) {
    const auto rule =
        static_cast<std::size_t>(std::ranges::find(codes, finding.code) - codes.begin());
    if (rule == codes.size()) {
      codes.push_back(finding.code);
      rules.push_back(rule_of(catalog.explanation(finding.code)));
    }
    results.push_back(result_of(finding, rule, seen));
  }
  const bool complete = std::ranges::none_of(findings, leaves_job_undone);
  const Json run = {
      {"tool", {{"driver", {{"name", "gpuship"}, {"version", GPUSHIP_VERSION}, {"rules", rules}}}}},
      {"invocations", Json::array({{{"executionSuccessful", complete}}})},
      {"results", results}};
  return dump({{"$schema",
                "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                "sarif-schema-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2) +
         "\n";
}

}  // namespace gpuship
