#include "policy/policy.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/needed_file.h"
#include "base/nested_path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "compat/catalog/gpu_names.h"
#include "compat/catalog/software.h"
#include "source/source.h"

namespace gpuship::policy {
namespace {

using namespace toml_row;

constexpr std::uint64_t kLargestFile = 4 * kMiB;

// Gives the line to an error from the code that also reads flags.
auto on_line(const toml::node& node, const auto& read) {
  try {
    return read();
  } catch (const CommandError& error) {
    fail(node, error.what());
  }
}

const toml::table& as_table(const toml::node& node, std::string_view header) {
  if (!node.is_table()) fail(node, fmt::format("write this as a table, under {}", header));
  return *node.as_table();
}

// A whole number reads the same without quotes.
std::string as_word(const toml::node& node) {
  return node.is_integer() ? std::to_string(node.as_integer()->get()) : as_text(node);
}

std::string as_filled(const toml::node& node) {
  std::string text = as_text(node);
  if (text.empty()) fail(node, "this value must not be empty");
  return text;
}

std::uint64_t as_size(const toml::node& node) {
  const auto size = parse_size(as_word(node));
  if (!size) fail(node, why_no_size(as_word(node)));
  return *size;
}

std::size_t as_count(const toml::node& node) {
  const auto count = parse_number(as_word(node));
  if (!count || *count == 0) fail(node, "this value must be a number from 1 up");
  return *count;
}

std::string as_date(const toml::node& node) {
  const toml::table quoted_date = [&] {
    try {
      return node.is_string() ? toml::parse("date = " + as_text(node)) : toml::table();
    } catch (const toml::parse_error&) {
      return toml::table();
    }
  }();
  const auto* date = node.is_string() ? quoted_date["date"].as_date() : node.as_date();
  if (date == nullptr) fail(node, "this value must be a date such as 2027-06-30");
  return fmt::format("{:04}-{:02}-{:02}", date->get().year, date->get().month, date->get().day);
}

std::string one_of(const toml::node& node, std::string_view what, std::string_view typed,
                   const std::vector<std::string>& known) {
  std::string name = replace_all(lower_case(trim(typed)), "_", "-");
  if (std::ranges::count(known, name) > 0) return name;
  fail(node, fmt::format("unknown {} \"{}\"; {}", what, typed, suggestion(name, known)));
}

std::string platform_named(const toml::node& node, std::string_view typed) {
  return one_of(node, "platform", typed, {"linux-64", "linux-aarch64", "win-64", "win-arm64"});
}

std::vector<std::string> with_settings(std::vector<std::string> keys) {
  keys.insert(keys.begin(), {"gpus", "max-driver", "max-rocm", "jit", "max-size",
                             "max-installed-size", "expect", "dialect"});
  return keys;
}

// An empty list must not turn a gate into one that cannot fail, or an entry into one that accepts
// everything.
void refuse_empty_lists(const toml::table& table) {
  for (const auto& [key, value] : table) {
    if (value.is_array() && value.as_array()->empty() && key != "accept")
      fail(value, fmt::format("the list \"{}\" is empty", key.str()));
  }
}

class Reader {
 public:
  explicit Reader(const catalog::Catalog& catalog) : catalog_(catalog) {}

  Policy read(const toml::table& table) const {
    const Row row(table, with_settings({"kernels", "deps", "device-only", "strict", "platform",
                                        "severity", "accept"}));
    Policy policy{.settings = read_settings(table, row),
                  .kernels = row.optional("kernels", as_flag).value_or(false),
                  .deps = row.optional("deps", as_flag).value_or(false),
                  .device_only = row.optional("device-only", as_flag).value_or(false),
                  .strict = row.optional("strict", as_flag).value_or(false)};
    if (const toml::node* platforms = table.get("platform")) {
      constexpr std::string_view kHeader = "[platform.linux-64]";
      for (const auto& [name, node] : as_table(*platforms, kHeader)) {
        Settings& settings = policy.platforms[platform_named(node, name.str())];
        const toml::table& own = as_table(node, kHeader);
        settings.override_with(read_settings(own, Row(own, with_settings({}))));
      }
    }
    if (const toml::node* severities = table.get("severity")) {
      for (const auto& [code, node] : as_table(*severities, "[severity]"))
        policy.severities.insert(read_severity(code.str(), node));
    }
    policy.accepts = row.list("accept", [&](const toml::node& node) {
      return read_accept(as_table(node, "[[accept]]"));
    });
    return policy;
  }

 private:
  std::vector<Device> read_gpus(const toml::table& table, const Row& row) const {
    // Each by itself first, so that an error names its own line.
    const std::vector<std::string> names = row.list("gpus", [&](const toml::node& node) {
      on_line(node, [&] { return catalog::parse_gpus({as_word(node)}, catalog_); });
      return as_word(node);
    });
    refuse_empty_lists(table);
    return catalog::parse_gpus(names, catalog_);
  }

  Demand read_limits(const Row& row) const {
    const auto as_driver = [&](const toml::node& node) {
      return on_line(node, [&] { return catalog::parse_driver(as_word(node), catalog_); });
    };
    const auto as_rocm = [](const toml::node& node) {
      return on_line(node, [&] { return catalog::parse_rocm(as_word(node)); });
    };
    return {row.optional("max-size", as_size), row.optional("max-installed-size", as_size),
            row.optional("max-driver", as_driver), row.optional("max-rocm", as_rocm)};
  }

  Settings read_settings(const toml::table& table, const Row& row) const {
    const auto dialect = row.optional("dialect", [](const toml::node& node) {
      return on_line(node, [&] { return catalog::parse_dialect(as_text(node)); });
    });
    if (dialect && !table.contains("expect"))
      fail(*table.get("dialect"), R"("dialect" needs an "expect" in the same table)");
    const auto as_arch_list = [&](const toml::node& node) {
      return on_line(node, [&] { return catalog::parse_arch_list(as_text(node), dialect); });
    };
    const Demand most = read_limits(row);
    return {read_gpus(table, row),
            most.driver,
            most.rocm,
            row.optional("jit", as_flag),
            most.bytes,
            most.installed_bytes,
            row.optional("expect", as_arch_list)};
  }

  static FindingCode code_named(const toml::node& node, std::string_view typed) {
    const std::string name =
        one_of(node, "finding code", typed, {kFindingCodes.begin(), kFindingCodes.end()});
    return static_cast<FindingCode>(std::ranges::find(kFindingCodes, name) - kFindingCodes.begin());
  }

  static std::pair<FindingCode, Severity> read_severity(std::string_view typed,
                                                        const toml::node& node) {
    const FindingCode code = code_named(node, typed);
    if (code == FindingCode::unreadable) fail(node, "what could not be read never passes");
    const std::string name = one_of(node, "severity", as_text(node), {"error", "warning", "note"});
    if (name == "error") return {code, Severity::error};
    return {code, name == "warning" ? Severity::warning : Severity::note};
  }

  Accept read_accept(const toml::table& table) const {
    const Row row(table,
                  {"code", "file", "kernels", "targets", "gpus", "platforms", "modules", "max-size",
                   "max-installed-size", "max-driver", "max-rocm", "reason", "expires"});
    Accept entry{
        .line = table.source().begin.line,
        .codes = row.list("code",
                          [&](const toml::node& node) { return code_named(node, as_text(node)); }),
        .files = row.list(
            "file", [](const toml::node& node) { return replace_all(as_filled(node), "\\", "/"); }),
        .kernels = row.list("kernels", as_filled),
        .targets =
            row.list("targets", [](const toml::node& node) { return lower_case(as_filled(node)); }),
        .gpus = read_gpus(table, row),
        .platforms =
            row.list("platforms",
                     [](const toml::node& node) { return platform_named(node, as_text(node)); }),
        .modules = row.optional("modules", as_count),
        .most = read_limits(row),
        .reason = row.required("reason", as_filled),
        .expires = row.optional("expires", as_date).value_or("")};
    entry.expired = !entry.expires.empty() && entry.expires < today();
    if (entry.codes.empty() && entry.files.empty() && entry.kernels.empty())
      fail(table, R"(this entry needs "code", "file" or "kernels", or it would accept any gap)");
    if (entry.gpus.empty() && (entry.codes.empty() || std::ranges::any_of(entry.codes, names_gpus)))
      fail(table,
           R"(this entry needs "gpus", so that it does not cover GPUs that are added later)");
    return entry;
  }

  // The others are faults of a package, whichever GPUs the policy has.
  static bool names_gpus(FindingCode code) {
    using enum FindingCode;
    constexpr std::array kOthers = {
        bundled_driver,   cannot_load,      claim_mismatch, file_conflict,    missing_library,
        no_gpu_code,      not_judged,       platform_tag,   size_limit,       system_too_old,
        unclaimed_target, undefined_symbol, unreadable,     variant_mismatch, version_conflict};
    return std::ranges::count(kOthers, code) == 0;
  }

  const catalog::Catalog& catalog_;
};

// Null if it has none. A near miss is refused, since it would silently switch the gate off.
const toml::node* table_in_pyproject(const toml::table& file) {
  for (const auto& [outer, tools] : file) {
    if (lower_case(outer.str()) == "gpuship") fail(tools, "in this file, write [tool.gpuship]");
    if (!tools.is_table() || !lower_case(outer.str()).starts_with("tool")) continue;
    for (const auto& [name, node] : *tools.as_table()) {
      const bool close = lower_case(name.str()).starts_with("g") && name.str().size() > 5 &&
                         edit_distance(lower_case(trim(name.str())), "gpuship") <= 1;
      if (close && (outer != "tool" || name != "gpuship"))
        fail(node, fmt::format("unknown table [{}.{}]; did you mean [tool.gpuship]?", outer.str(),
                               name.str()));
    }
  }
  return file["tool"]["gpuship"].node();
}

bool has_policy_table(const std::string& pyproject) {
  if (!is_file(pyproject)) return false;
  return in_needed_file("policy", pyproject, [&] {
    const std::string text = source::read_text(pyproject, kLargestFile);
    // Another tool's broken file is not ours to refuse.
    return contains(lower_case(text), "ship") && table_in_pyproject(parse_toml(text)) != nullptr;
  });
}

// Passing over one of these in silence would switch the gate off.
void refuse_misnamed_policy(const std::string& folder) {
  for (const std::string& path : list_names(folder, false)) {
    const std::string lower = lower_case(trim(base_name(path)));
    std::string_view name = lower;
    strip_prefix(name, ".");
    strip_suffix(name, ".txt");  // as Notepad adds it
    if (name == "gpuship.toml" || name == "gpuship.yaml" || name == "gpuship.yml")
      throw CommandError(
          "{} is not read, since a policy is a TOML file named gpuship.toml; rename it, name it "
          "with --policy, or pass --no-policy",
          normal_path(path));
  }
}

}  // namespace

void Settings::override_with(const Settings& other) {
  if (!other.gpus.empty()) gpus = other.gpus;
  if (other.max_driver) max_driver = other.max_driver;
  if (other.max_rocm) max_rocm = other.max_rocm;
  if (other.jit.has_value()) jit = other.jit;
  if (other.max_size) max_size = other.max_size;
  if (other.max_installed_size) max_installed_size = other.max_installed_size;
  if (other.expect) expect = other.expect;
}

Settings Policy::settings_for(const std::string& platform) const {
  Settings merged = settings;
  if (const auto own = platforms.find(platform); own != platforms.end())
    merged.override_with(own->second);
  return merged;
}

bool is_pyproject(std::string_view path) {
  return lower_case(base_name(path)) == "pyproject.toml";
}

Policy parse_policy(const std::string& path, std::string_view text,
                    const catalog::Catalog& catalog) {
  return in_needed_file("policy", path, [&] {
    const toml::table file = parse_toml(text);
    const bool nested = is_pyproject(path) || file.contains("tool");
    const toml::node* root = nested ? table_in_pyproject(file) : &file;
    if (root == nullptr) throw InputError("it has no table [tool.gpuship]");
    if (nested && lower_case(base_name(path)) == "gpuship.toml")
      refuse_unknown_keys(file, {"tool"});
    Policy policy = Reader(catalog).read(as_table(*root, "[tool.gpuship]"));
    policy.path = path;
    policy.in_tool_table = nested;
    return policy;
  });
}

Policy load_policy(const std::string& path, const catalog::Catalog& catalog) {
  return parse_policy(
      path, in_needed_file("policy", path, [&] { return source::read_text(path, kLargestFile); }),
      catalog);
}

std::optional<std::string> find_policy(const std::string& folder) {
  for (std::string place = folder;; place += "/..") {
    const std::string own = normal_path(place + "/gpuship.toml");
    const std::string shared = normal_path(place + "/pyproject.toml");
    const bool in_pyproject = has_policy_table(shared);
    if (exists(own) && in_pyproject)
      throw CommandError("both {} and {} hold a policy; keep one, or name it with --policy", own,
                         shared);
    if (exists(own) || in_pyproject) return in_pyproject ? shared : own;
    refuse_misnamed_policy(place);
    const std::string real = real_path(place);
    if (exists(place + "/.git") || real == root_of(real)) return std::nullopt;
  }
}

}  // namespace gpuship::policy
