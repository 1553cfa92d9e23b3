#include "source/settings.h"

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/needed_file.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/source_text.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "model/package.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

using Origin = Index::Origin;
using Values = std::map<std::string, std::string>;
using Strings = std::vector<std::string>;

constexpr std::string_view kPypi = "https://pypi.org/simple";
constexpr std::string_view kAnaconda = "https://conda.anaconda.org";
constexpr std::uint64_t kLargestSettings = 4 * kMiB;

std::string variable(const std::string& name) {
  return environment_variable(name.c_str()).value_or("");
}

Strings words_of(std::string_view text, std::string_view separators = " \t\r\n") {
  const std::vector<std::string_view> words = split(text, separators);
  return {words.begin(), words.end()};
}

std::string folder_in(const char* name) {
  return path_variable(name).value_or("");
}

std::string home() {
  return home_folder().value_or("");
}

std::string user_config_folder() {
  return kOnWindows ? folder_in("APPDATA")
                    : path_variable("XDG_CONFIG_HOME").value_or(home() + "/.config");
}

std::string system_config_folder() {
  return kOnWindows ? folder_in("PROGRAMDATA") : "/etc";
}

// Empty if it is not there.
std::string settings_in(const std::string& path) {
  if (!is_file(path)) return {};
  return in_needed_file("settings", path, [&] { return read_text(path, kLargestSettings); });
}

// The weakest first.
Strings pip_files() {
  const std::string named = folder_in("PIP_CONFIG_FILE");
  if (named == "/dev/null" || (kOnWindows && named == "nul")) return {};
  const std::string name = kOnWindows ? "/pip.ini" : "/pip.conf";
  Strings files;
  for (const std::string& folder :
       kOnWindows ? Strings{system_config_folder()}
                  : words_of(environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ":"))
    files.push_back(path_in(folder, "pip") + name);
  if (!kOnWindows) files.emplace_back("/etc/pip.conf");
  if (!is_file(named)) {
    files.push_back(home() + (kOnWindows ? "/pip" : "/.pip") + name);
    files.push_back(user_config_folder() + "/pip" + name);
  }
  if (const std::string prefix = path_variable("VIRTUAL_ENV").value_or(folder_in("CONDA_PREFIX"));
      !prefix.empty())
    files.push_back(prefix + name);
  files.push_back(named);
  return files;
}

void read_ini(std::string_view text, std::map<std::string, Values>& sections) {
  std::string section;
  std::string* last = nullptr;
  std::size_t last_indent = 0;
  for (const std::string_view raw : split(text, "\r\n")) {
    const std::string_view line = trim(raw);
    const std::size_t indent = raw.find_first_not_of(" \t");
    const std::size_t sign = line.find_first_of("=:");
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (last != nullptr && indent > last_indent) {
      last->append(" ").append(line);
    } else if (line.front() == '[') {
      section = lower_case(trim(line.substr(1, line.find(']') - 1)));
      last = nullptr;
    } else {
      // To pass over it could send a private name to PyPI.
      if (sign == std::string_view::npos || section.empty())
        throw InputError("a line is no KEY = VALUE under a heading such as [global]");
      last = &sections[section][replace_all(lower_case(trim(line.substr(0, sign))), "_", "-")];
      *last = trim(line.substr(sign + 1));
      last_indent = indent;
    }
  }
}

Values pip_values() {
  std::map<std::string, Values> sections;
  for (const std::string& path : pip_files())
    in_needed_file("settings", path, [&] { read_ini(settings_in(path), sections); });
  Values values = sections["install"];
  values.merge(sections["global"]);
  for (const char* key : {"index-url", "extra-index-url", "find-links", "no-index", "trusted-host",
                          "cert", "client-cert", "proxy"}) {
    if (const std::string value = variable("PIP_" + macro_name(key)); !value.empty())
      values[key] = value;
  }
  return values;
}

bool is_true(std::string_view text) {
  const std::string word = lower_case(trim(text));
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

// The strongest first.
class UvIndexes {
 public:
  UvIndexes() {
    for (const std::string& each : words_of(variable("UV_INDEX"))) add_named(each, false);
    for (const std::string& each : words_of(variable("UV_EXTRA_INDEX_URL"))) add(each, "", false);
    add_named(variable("UV_DEFAULT_INDEX"), true);
    add(variable("UV_INDEX_URL"), "", true);
    has_main_variable = std::ranges::any_of(indexes, &Index::is_main);
    if (is_true(variable("UV_NO_CONFIG"))) return;
    if (const auto named = path_variable("UV_CONFIG_FILE")) {
      read(*named);
      return;
    }
    for (std::string folder = real_path("."); folder != root_of(folder);
         folder = parent_of(folder)) {
      const bool has_own = read(folder + "/uv.toml");
      if (read(folder + "/pyproject.toml") || has_own) break;
    }
    read(user_config_folder() + "/uv/uv.toml");
    read(system_config_folder() + "/uv/uv.toml");
  }

  std::vector<Index> indexes;
  bool has_main_variable = false;

 private:
  using View = toml::node_view<const toml::node>;

  Index* add(const std::string& address, const std::string& name, bool is_main) {
    if (trim(address).empty()) return nullptr;
    Index& index = indexes.emplace_back(Index{address, Origin::uv, is_main});
    const std::string user = variable("UV_INDEX_" + macro_name(name) + "_USERNAME");
    const std::string password = variable("UV_INDEX_" + macro_name(name) + "_PASSWORD");
    if (!user.empty() || !password.empty())
      index.authorization = basic_authorization(user, password);
    return &index;
  }

  // "NAME=URL", or a URL alone.
  void add_named(const std::string& text, bool is_main) {
    const std::size_t equals = text.find('=');
    const bool has_name = equals < text.find_first_of(":/");
    add(has_name ? text.substr(equals + 1) : text, has_name ? text.substr(0, equals) : "", is_main);
  }

  static std::vector<View> each_of(View view) {
    std::vector<View> items;
    if (view && !view.is_array()) items.push_back(view);
    if (!view.is_array()) return items;
    for (const toml::node& item : *view.as_array()) items.emplace_back(item);
    return items;
  }

  // Which extra or marker applies is not known here, so a source under one is just one more index.
  static void note_sources(View sources, const std::string& name, Index& index) {
    if (!sources.is_table()) return;
    for (const auto& [package, entries] : *sources.as_table()) {
      for (const View entry : each_of(View(entries))) {
        if (entry["index"] == name) index.packages.push_back(normal_package_name(package.str()));
      }
    }
  }

  bool read(const std::string& path) {
    const std::string text = settings_in(path);
    const bool is_project = path.ends_with("pyproject.toml");
    if (text.empty() || (is_project && !contains(text, "tool.uv"))) return false;
    const toml::table file =
        in_needed_file("settings", path, [&] { return toml_row::parse_toml(text); });
    const View root = is_project ? file["tool"]["uv"] : View(file);
    const std::string none;
    for (const View entry : each_of(root["index"])) {
      const std::string name = entry["name"].value_or(none);
      Index* index = add(entry["url"].value_or(none), name, entry["default"].value_or(false));
      if (index == nullptr) continue;
      index->is_explicit = entry["explicit"].value_or(false);
      index->is_flat = entry["format"] == "flat";
      note_sources(root["sources"], name, *index);
    }
    for (const View table : {root["pip"], root}) {
      for (const View each : each_of(table["extra-index-url"])) add(each.value_or(none), "", false);
      add(table["index-url"].value_or(none), "", true);
    }
    return true;
  }
};

std::optional<std::string> if_set(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

Access access_by(const std::string& certificates, const std::string& client,
                 const std::string& proxy) {
  return {
      .certificates = if_set(certificates.empty() ? variable("REQUESTS_CA_BUNDLE") : certificates),
      .client_certificate = if_set(client),
      .proxy = if_set(proxy)};
}

std::vector<Index> configured_indexes(Values& pip) {
  const UvIndexes uv;
  std::vector<Index> indexes;
  std::ranges::remove_copy_if(uv.indexes, std::back_inserter(indexes), &Index::is_main);
  const auto of_uv = std::ranges::find_if(uv.indexes, &Index::is_main);
  // A variable outranks a file, and among equals uv outranks pip.
  if (of_uv != uv.indexes.end() && (uv.has_main_variable || variable("PIP_INDEX_URL").empty())) {
    indexes.push_back(*of_uv);
  } else if (!pip["index-url"].empty()) {
    indexes.push_back({pip["index-url"], Origin::pip, true});
  } else {
    indexes.push_back({std::string(kPypi), Origin::standard, true});
  }
  for (const std::string& each : words_of(pip["extra-index-url"]))
    indexes.push_back({each, Origin::pip});
  for (const std::string& each : words_of(pip["find-links"]))
    indexes.push_back({.address = each, .origin = Origin::pip, .is_flat = true});
  return indexes;
}

// A .condarc has keys with one value or a list, and that is all of YAML that these keys need.
void read_condarc(std::string_view text, std::map<std::string, Strings>& values) {
  std::string key;
  for (const std::string_view raw : split(text, "\r\n")) {
    std::string_view line = trim(raw.substr(0, raw.find(" #")));
    if (line.empty() || line.front() == '#') continue;
    if (!strip_prefix(line, "-")) {
      const std::size_t colon = std::min(line.find(':'), line.size() - 1);
      key = trim(line.substr(0, colon));
      line.remove_prefix(colon + 1);
    }
    for (const std::string& word : words_of(line, " \t[],\"'")) values[key].push_back(word);
  }
}

}  // namespace

Settings python_settings(const NamedIndexes& named) {
  Values pip = pip_values();
  Settings settings{
      .logins = configured_indexes(pip),
      .access = access_by(pip["cert"], pip["client-cert"], pip["proxy"]),
      .trusted_hosts = words_of(pip["trusted-host"] + " " + variable("UV_INSECURE_HOST"))};
  std::ranges::copy(named.trusted_hosts, std::back_inserter(settings.trusted_hosts));
  std::vector<Index>& indexes = settings.indexes;
  if (named.main.empty()) indexes = settings.logins;
  if (named.no_index || (named.main.empty() && is_true(pip["no-index"])))
    std::erase_if(indexes, [](const Index& index) { return !index.is_flat; });
  for (const std::string& each : named.no_index ? Strings() : named.main)
    indexes.push_back({each, Origin::named, true});
  for (const std::string& each : named.no_index ? Strings() : named.extra)
    indexes.push_back({each});
  for (const std::string& each : named.flat) indexes.push_back({.address = each, .is_flat = true});
  settings.logins.insert(settings.logins.begin(), indexes.begin(), indexes.end());
  return settings;
}

Settings conda_settings(const Strings& named_channels) {
  // The strongest first.
  std::map<std::string, Strings> values = {
      {"channels", words_of(variable("CONDA_CHANNELS"), ", ")},
      {"channel_alias", words_of(variable("CONDA_CHANNEL_ALIAS"))},
      {"ssl_verify", words_of(variable("CONDA_SSL_VERIFY"))}};
  for (const std::string& path :
       {folder_in("CONDARC"), folder_in("CONDA_PREFIX") + "/.condarc", home() + "/.mambarc",
        home() + "/.condarc",
        path_variable("XDG_CONFIG_HOME").value_or(home() + "/.config") + "/conda/.condarc",
        system_config_folder() + "/conda/.condarc"})
    read_condarc(settings_in(path), values);
  const auto first = [&](const char* key) {
    return values[key].empty() ? "" : values[key].front();
  };
  const std::string verify = first("ssl_verify");
  Settings settings{.access =
                        access_by(exists(verify) ? verify : "", first("client_ssl_cert"), "")};
  settings.access.client_key = if_set(first("client_ssl_cert_key"));
  settings.access.is_unverified = lower_case(verify) == "false";
  Strings channels = named_channels.empty() ? values["channels"] : named_channels;
  // Anaconda's own channels have terms of use, so they are asked only by their address.
  if (named_channels.empty())
    std::erase_if(channels, [](const std::string& name) { return name.ends_with("defaults"); });
  if (channels.empty()) channels = {"conda-forge"};
  std::string alias = if_set(first("channel_alias")).value_or(std::string(kAnaconda));
  if (!alias.ends_with('/')) alias += '/';
  for (const std::string& name : channels) {
    const bool is_place = contains(name, "://") || is_absolute(name) || name.starts_with('.');
    settings.indexes.push_back({is_place ? name : alias + name,
                                named_channels.empty() ? Origin::standard : Origin::named});
  }
  settings.logins = settings.indexes;
  return settings;
}

}  // namespace gpuship::source
