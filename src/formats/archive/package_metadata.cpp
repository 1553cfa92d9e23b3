#include "formats/archive/package_metadata.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "base/unicode.h"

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

// "torch (==1.13.1) ; python_version < '3.11'", or conda's "pytorch 2.8.0 cuda*".
Package::Requirement read_requirement(std::string_view text) {
  text = text.substr(0, text.find(';'));
  Package::Requirement requirement{
      normal_package_name(text.substr(0, text.find_first_of(" [(<>=!~@")))};
  if (const std::size_t pin = text.find("=="); pin != std::string_view::npos) {
    const std::vector<std::string_view> rest = split(text.substr(pin), "= ),");
    if (!rest.empty()) requirement.pinned = rest.front();
  }
  return requirement;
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
  std::vector<std::string_view> fields = split(file_name, debian ? "_" : "-");
  fields.resize(2);
  return Package{debian ? Package::Kind::debian : Package::Kind::python, std::string(fields[0]),
                 std::string(fields[1])};
}

void read_python_metadata(Bytes file, Package& package) {
  const std::string decoded = decode_saved_text(file);
  std::string_view text = decoded;
  read_fields(text, [&](const std::string& key, std::string_view value) {
    if (key == "name" && !value.empty()) package.name = value;
    if (key == "version") package.version = value;
    const std::string_view marker = value.substr(std::min(value.find(';'), value.size()));
    if (key == "requires-dist" && !contains(marker, "extra"))
      package.requirements.push_back(read_requirement(value));
  });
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
      package.requirements.push_back(read_requirement(text));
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
