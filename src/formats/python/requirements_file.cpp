#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "formats/python/pins.h"

namespace gpuship::python {
namespace {

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '#' && (at == 0 || is_space(line[at - 1]))) return line.substr(0, at);
  }
  return line;
}

// Each with its value, which follows a space or "=", or at once if the option is short.
std::vector<std::pair<std::string, std::string>> options_in(std::string_view text) {
  static const RE2 option(R"(\s*(--[\w-]+|-\w)(?:[\s=]*("[^"]*"|'[^']*'|[^\s=-]\S*))?)");
  std::vector<std::pair<std::string, std::string>> options;
  re2::StringPiece rest(trim(text));
  for (std::string name, value; RE2::Consume(&rest, option, &name, &value);) {
    const bool is_quoted = value.size() > 1 && (value.front() == '"' || value.front() == '\'');
    options.emplace_back(name, is_quoted ? value.substr(1, value.size() - 2) : value);
  }
  return options;
}

// A URL or a path, with the name that stood in front of it, if any.
Pin pin_at(std::string_view place, Package::Requirement requirement) {
  static const RE2 repository(R"((?i:git|hg|svn|bzr)[+@].*)");
  Pin pin{std::move(requirement), Pin::From::repository};
  const IndexFile file = file_at(place);
  if (!RE2::FullMatch(place, repository)) {
    const bool is_archive = file.name.ends_with(".whl") || file.name.ends_with(".zip") ||
                            contains(file.name, ".tar.") || lower_case(place).starts_with("http");
    pin.from = is_archive ? Pin::From::files : Pin::From::folder;
    if (is_archive) pin.files = {file};
  }
  if (pin.requirement.name.empty()) {
    const std::optional<FileName> name = read_file_name(file.name);
    pin.requirement.name = name ? name->project : file.link;
  }
  return pin;
}

Pin read_pin(std::string_view text) {
  static const RE2 at_place(R"((?:([\w.-]+\s*(?:\[[^\]]*\])?)\s*@\s*)?([^\s<>;]+)\s*(;.*)?)");
  std::string name;
  std::string place;
  std::string marker;
  if (RE2::FullMatch(text, at_place, &name, &place, &marker) &&
      (contains(place, "/") || place.starts_with('.') || place.ends_with(".whl")))
    return pin_at(place, read_requirement(name + marker));
  const std::optional<Package::Requirement> requirement = parse_requirement(text);
  if (!requirement) throw InputError("\"{}\" is no requirement", text);
  return {*requirement};
}

void read_line(std::string_view line, RequirementsFile& file) {
  const std::size_t first_option =
      line.starts_with('-') ? 0 : std::min({line.find(" -"), line.find("\t-"), line.size()});
  if (first_option > 0) file.pins.push_back(read_pin(trim(line.substr(0, first_option))));
  for (const auto& [name, value] : options_in(line.substr(first_option))) {
    if (name == "-r" || name == "--requirement") file.includes.push_back(value);
    if (name == "-c" || name == "--constraint") file.constraints.push_back(value);
    if (name == "-i" || name == "--index-url") file.index_url = value;
    if (name == "--extra-index-url") file.extra_index_urls.push_back(value);
    if (name == "-f" || name == "--find-links") file.find_links.push_back(value);
    if (name == "--trusted-host") file.trusted_hosts.push_back(value);
    if (name == "--no-index") file.no_index = true;
    if (name == "-e" || name == "--editable") file.pins.push_back(pin_at(value, {}));
    if (name != "--hash" || first_option == 0) continue;
    const std::size_t colon = value.find(':');
    file.pins.back().digests.push_back(
        codec::digest_named(value.substr(0, colon), value.substr(colon + 1)));
    if (file.pins.back().digests.back().empty()) throw InputError("\"{}\" is no hash", value);
  }
}

}  // namespace

std::optional<Package::Requirement> parse_requirement(std::string_view text) {
  static const RE2 form(R"(\s*[[:alnum:]](?:[\w.-]*[[:alnum:]])?\s*(?:\[[\w.,\s-]*\])?)"
                        R"(\s*(?:\(?\s*[<>=!~][\w<>=!~.,*+\s-]*\)?)?\s*(?:;.*)?)");
  if (!RE2::FullMatch(text, form)) return std::nullopt;
  Package::Requirement requirement = read_requirement(replace_all(text, "\t", " "));
  for (std::string_view clause : split(requirement.specifier, ",")) {
    if (!satisfies("0", clause) || (strip_prefix(clause, "===") && !is_version(clause)))
      return std::nullopt;
  }
  return requirement;
}

RequirementsFile read_requirements_file(std::string_view text) {
  RequirementsFile file;
  std::string joined;
  for (unsigned number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string_view line = trim(without_comment(text.substr(0, end)));
    text.remove_prefix(end);
    strip_prefix(text, "\r");
    strip_prefix(text, "\n");
    const bool goes_on = strip_suffix(line, "\\");
    joined.append(line).append(" ");
    if (goes_on && !text.empty()) continue;
    if (!trim(joined).empty())
      at_place([&] { return fmt::format("line {}", number); },
               [&] { read_line(trim(joined), file); });
    joined.clear();
  }
  return file;
}

}  // namespace gpuship::python
