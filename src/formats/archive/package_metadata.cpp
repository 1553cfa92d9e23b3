#include "formats/archive/package_metadata.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/python/requirement.h"

namespace gpuship::archive {
namespace {

// Calls `visit` with each "Key: value" of the lines up to the first empty one, and drops those.
void read_fields(std::string_view& text, const auto& visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty() || line == "\r") return;
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && !is_space(line.front()))
      visit(lower_case(trim(line.substr(0, colon))), trim(line.substr(colon + 1)));
  }
}

}  // namespace

std::optional<Package> package_named(std::string_view file_name) {
  if (strip_suffix(file_name, ".conda")) {
    const std::string_view rest = file_name.substr(0, file_name.rfind('-'));
    const std::size_t version = rest.rfind('-');
    return Package{Package::Kind::conda, std::string(rest.substr(0, version)),
                   std::string(version == std::string_view::npos ? "" : rest.substr(version + 1))};
  }
  const bool debian = strip_suffix(file_name, ".deb");
  if (!debian && !strip_suffix(file_name, ".whl") && !strip_suffix(file_name, ".dist-info"))
    return std::nullopt;
  constexpr std::size_t kFieldsOfWheel = 5;
  std::vector<std::string_view> fields = split(file_name, debian ? "_" : "-");
  // With no build tag in the third place, or with seven, the last is a variant's label.
  if (!debian &&
      fields.size() > kFieldsOfWheel + (fields.size() > 2 && is_digit(fields[2].front()) ? 1 : 0))
    fields.pop_back();
  const std::string_view tag = !debian && fields.size() >= kFieldsOfWheel ? fields.back() : "";
  fields.resize(2);
  Package package{debian ? Package::Kind::debian : Package::Kind::python, std::string(fields[0]),
                  std::string(fields[1])};
  for (const std::string_view platform : split(tag, ".")) package.platforms.emplace_back(platform);
  return package;
}

void read_python_metadata(Bytes file, Package& package) {
  const std::string decoded = decode_saved_text(file);
  std::string_view text = decoded;
  read_fields(text, [&](const std::string& key, std::string_view value) {
    if (key == "name" && !value.empty()) package.name = value;
    if (key == "version") package.version = value;
    if (key != "requires-dist") return;
    Package::Requirement requirement = python::read_requirement(value);
    (contains(requirement.marker, "extra") ? package.extra_requirements : package.requirements)
        .push_back(std::move(requirement));
  });
}

std::vector<std::string> read_wheel_platforms(Bytes file) {
  const std::string decoded = decode_saved_text(file);
  std::string_view text = decoded;
  std::vector<std::string> platforms;
  read_fields(text, [&](const std::string& key, std::string_view value) {
    if (key != "tag") return;
    for (const std::string_view platform : split(value.substr(value.rfind('-') + 1), "."))
      add_once(platforms, lower_case(platform));
  });
  return platforms;
}

Package read_conda_record(Bytes file) {
  const nlohmann::json record = parse_json(decode_saved_text(file));
  using Strings = std::vector<std::string>;
  try {
    Package package{.kind = Package::Kind::conda,
                    .name = record.at("name"),
                    .version = record.at("version"),
                    .files = record.value("files", Strings())};
    for (const std::string& text : record.value("depends", Strings()))
      package.requirements.push_back(python::read_requirement(text));
    return package;
  } catch (const nlohmann::json::exception& error) {
    throw InputError("it is no record of a package: {}", cause_of(error));
  }
}

std::map<std::string, std::string> read_dpkg_status(Bytes file) {
  std::map<std::string, std::string> versions;
  for (std::string_view text = file.text(); !text.empty();) {
    std::string name;
    read_fields(text, [&](const std::string& key, std::string_view value) {
      if (key == "package") name = value;
      if (key == "version") versions[name] = value;
    });
  }
  return versions;
}

}  // namespace gpuship::archive
