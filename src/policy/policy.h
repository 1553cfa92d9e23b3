#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compat/catalog/arch_list.h"
#include "model/device.h"
#include "model/finding.h"

// The user's settings, from gpuship.toml or pyproject.toml. docs/policy.md describes each key.
namespace gpuship::policy {

// What can differ between platforms.
struct Settings {
  std::vector<Device> gpus;
  std::optional<DriverVersion> max_driver;
  std::optional<Version> max_rocm;
  std::optional<bool> jit;
  std::optional<std::uint64_t> max_size;
  std::optional<std::uint64_t> max_installed_size;
  std::optional<catalog::ArchList> expect;

  // Takes whatever `other` sets.
  void override_with(const Settings& other);
};

// Empty members match everything, except that `codes` then stands for the gaps in coverage.
struct Accept {
  unsigned line = 0;
  std::vector<FindingCode> codes;
  std::vector<std::string> files;
  std::vector<std::string> kernels;
  std::vector<std::string> targets;
  std::vector<Device> gpus;
  std::vector<std::string> platforms;
  std::optional<std::size_t> modules;
  Demand most;
  std::string reason;
  std::string expires;
  bool expired = false;
};

struct Policy {
  std::string path;            // empty if there is no policy
  bool in_tool_table = false;  // under [tool.gpuship]
  Settings settings;
  std::map<std::string, Settings> platforms;
  bool kernels = false;
  bool deps = false;
  bool device_only = false;
  bool strict = false;
  std::map<FindingCode, Severity> severities;
  std::vector<Accept> accepts;

  Settings settings_for(const std::string& platform) const;
};

bool is_pyproject(std::string_view path);

// These throw CommandError, naming file and line.
Policy parse_policy(const std::string& path, std::string_view text,
                    const catalog::Catalog& catalog);
Policy load_policy(const std::string& path, const catalog::Catalog& catalog);
// In `folder` or above it, up to the root of a Git repository.
std::optional<std::string> find_policy(const std::string& folder);

}  // namespace gpuship::policy
