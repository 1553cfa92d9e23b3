#include "findings/gate.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/text.h"
#include "compat/generations.h"
#include "findings/vendor.h"
#include "policy/accept.h"

namespace gpuship::findings {
namespace {

struct Job {
  const Inventory* inventory = nullptr;
  const loader::Closure* closure = nullptr;
  Options options;
  bool split = false;
};

Options options_for(const Inventory& inventory, const std::string& platform, const Options& flags,
                    const policy::Policy& policy) {
  Options options = flags;
  options.platform = platform;
  options.settings = policy.settings_for(platform);
  options.settings.override_with(flags.settings);
  options.settings.gpus = compat::as_they_apply(options.settings.gpus, {&inventory});
  if (!options.settings.gpus.empty()) return options;
  // Device code alone has to serve every platform.
  std::vector<Device>& gpus = options.settings.gpus;
  for (const auto& [name, settings] : policy.platforms) {
    for (const Device& gpu : settings.gpus) {
      if (std::ranges::count(gpus, gpu.name, &Device::name) == 0) gpus.push_back(gpu);
    }
  }
  if (!platform.empty() && !gpus.empty()) {
    throw CommandError(
        "policy {0} names no GPUs for {1}, which {2} is built for; add [platform.{1}]", policy.path,
        platform, inventory.artifact);
  }
  // A file that was emptied by accident must not pass everything.
  const policy::Settings& settings = options.settings;
  if (!policy.path.empty() && gpus.empty() && !settings.expect && !settings.max_size &&
      !settings.max_installed_size)
    throw CommandError("policy {} names no GPUs; add them, as in gpus = [\"h100\"]", policy.path);
  return options;
}

Inventory only_for(const std::string& platform, Inventory inventory) {
  const auto is_for_another = [&](const auto& file) {
    return !file.host.empty() && platform_name(file.host, file.windows) != platform;
  };
  std::erase_if(inventory.binaries, is_for_another);
  std::erase_if(inventory.loadables, is_for_another);
  return inventory;
}

policy::Scope scope_of(const std::vector<Report>& reports, const std::vector<Job>& jobs,
                       const Options& flags, const policy::Policy& policy) {
  policy::Scope scope{.all_gpus = flags.settings.gpus.empty() && policy.platforms.empty() &&
                                  !policy.settings.gpus.empty(),
                      .skipped_codes = {FindingCode::regression}};
  if (!flags.kernels)
    scope.skipped_codes.insert(
        {FindingCode::kernel_gap, FindingCode::stub_kernel, FindingCode::trap_kernel});
  if (!jobs.front().closure->followed) scope.skipped_codes.insert(FindingCode::dependency_gap);
  if (!jobs.front().closure->loading.modelled) {
    scope.skipped_codes.insert({FindingCode::missing_library, FindingCode::undefined_symbol,
                                FindingCode::system_too_old, FindingCode::file_conflict,
                                FindingCode::version_conflict});
  }
  if (std::ranges::none_of(jobs,
                           [](const Job& job) { return job.options.settings.expect.has_value(); }))
    scope.skipped_codes.insert(FindingCode::claim_mismatch);
  for (const Job& job : jobs) {
    std::ranges::copy(job.options.settings.gpus, std::back_inserter(scope.gpus));
    scope.platforms.insert(job.options.platform);
  }
  for (const Report& report : reports) {
    for (const Finding& finding : report.findings) scope.used_lines.insert(finding.policy_line);
    for (const Finding& finding : report.accepted) scope.used_lines.insert(finding.policy_line);
  }
  return scope;
}

void add_unused_entries(const policy::Scope& scope, const policy::Policy& policy,
                        const catalog::Catalog& catalog, std::vector<Finding>& findings) {
  for (const policy::Accept* entry : policy::unused_entries(policy, scope)) {
    findings.push_back(make_finding(
        FindingCode::unused_accept, policy.path,
        fmt::format("The entry on line {} ({}) {}.", entry->line, entry->reason,
                    entry->expired ? "expired on " + entry->expires : "matches no finding"),
        {}, catalog));
    findings.back().policy_line = entry->line;
    if (const auto own = policy.severities.find(FindingCode::unused_accept);
        own != policy.severities.end())
      findings.back().severity = own->second;
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

}  // namespace

std::vector<Report> run_gate(const std::vector<Inventory>& inventories,
                             const std::vector<loader::Closure>& closures, const Options& flags,
                             const policy::Policy& policy, const catalog::Catalog& catalog,
                             ThreadPool& pool) {
  std::vector<Job> jobs;
  std::deque<Inventory> parts;
  for (std::size_t index = 0; index < inventories.size(); ++index) {
    const Inventory& inventory = inventories[index];
    const std::vector<std::string> platforms = platforms_of(inventory);
    if (platforms.size() < 2 || policy.platforms.empty()) {
      const std::string platform = platforms.size() == 1 ? platforms.front() : "";
      jobs.push_back(
          {&inventory, &closures[index], options_for(inventory, platform, flags, policy)});
      continue;
    }
    for (const std::string& platform : platforms) {
      jobs.push_back({&parts.emplace_back(only_for(platform, inventory)), &closures[index],
                      options_for(inventory, platform, flags, policy), true});
    }
  }
  std::vector<Report> reports(jobs.size());
  pool.for_each(jobs.size(), [&](std::size_t index) {
    const Job& job = jobs[index];
    reports[index] = check(*job.inventory, job.options, catalog, policy, *job.closure, &pool);
    reports[index].split = job.split;
    for (const Device& gpu : flags.settings.gpus) {
      if (std::ranges::count(job.options.settings.gpus, gpu.name, &Device::name) > 0) continue;
      reports[index].findings.push_back(make_finding(
          FindingCode::not_judged, job.inventory->artifact,
          fmt::format("This machine's {} was passed over, since nothing here is for {}.", gpu.name,
                      words_of(gpu.vendor).name()),
          {}, catalog));
      reports[index].findings.back().fix = "Name it with --gpu to have it judged.";
    }
  });
  add_unused_entries(scope_of(reports, jobs, flags, policy), policy, catalog,
                     reports.back().findings);
  return reports;
}

}  // namespace gpuship::findings
