#include "slim/judge.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "compat/evaluate.h"
#include "findings/make.h"
#include "findings/reasons.h"
#include "slim/verify.h"

namespace gpuship::slim {
namespace {

using compat::Verdict;

bool has_nothing_for(const compat::Result& result) {
  return result.judgement.verdict == Verdict::none ||
         std::ranges::all_of(result.files, [](const compat::FileResult& file) {
           return file.judgement.verdict == Verdict::none;
         });
}

bool is_in_any(std::string_view path, const std::set<std::string_view>& files) {
  return std::ranges::any_of(NestedPath(path).levels(),
                             [&](std::string_view level) { return files.contains(level); });
}

// A file that the scan saw and the work did not must not pass for slimmed.
void add_unreached(const Inventory& inventory, const Plan& plan, std::vector<FileChange>& files) {
  std::set<std::string_view> seen;
  for (const FileChange& file : files) seen.insert(file.path);
  std::set<std::string> missed;
  for (const Binary& binary : inventory.binaries) {
    if (plan.has_code_to_cut(binary.path) && !plan.is_unneeded(binary.path) &&
        !is_in_any(binary.path, seen))
      missed.insert(file_of(binary));
  }
  for (const std::string& path : missed)
    files.push_back(
        FileChange::left(path, 0, "its archive has it twice, or in an image below its top"));
}

Inventory inventory_after(const Inventory& before, std::vector<FileChange>& files) {
  std::set<std::string_view> replaced;
  std::set<std::string_view> removed;
  std::map<std::string_view, std::string_view> platforms;
  for (const Binary& binary : before.binaries) platforms[binary.path] = binary.platform;
  Inventory after{.artifact = before.artifact,
                  .remarks = before.remarks,
                  .loadables = before.loadables,
                  .container_images = before.container_images,
                  .packages = before.packages};
  for (FileChange& file : files) {
    if (file.removed) removed.insert(file.path);
    if (file.removed || !file.binaries.empty()) replaced.insert(file.path);
    for (Binary& binary : std::exchange(file.binaries, {})) {
      binary.platform = platforms[binary.path];
      after.binaries.push_back(std::move(binary));
    }
  }
  std::ranges::copy_if(before.binaries, std::back_inserter(after.binaries),
                       [&](const Binary& binary) { return !is_in_any(binary.path, replaced); });
  const auto is_removed = [&](const auto& each) { return is_in_any(each.path, removed); };
  std::erase_if(after.remarks, is_removed);
  std::erase_if(after.loadables, is_removed);
  return after;
}

// Dropping a file may lose a GPU that nobody named, and may take a gap away.
void verify_whole(const compat::Result& was, const compat::Judgement& is, bool survey,
                  const Plan& plan) {
  if (plan.drops_any() && (survey || gravity_of(is.verdict) > gravity_of(was.judgement.verdict)))
    return;
  at_place(
      [&] {
        return plan.drops_any() ? "nothing was written, since what is dropped is needed"
                                : "nothing was written, since the result failed its check";
      },
      [&] { verify_verdict(was.gpu, was.judgement, is); });
}

void add_raised_drivers(Report& report, const catalog::Catalog& catalog) {
  std::map<std::tuple<compat::Release, compat::Release, compat::Need>, std::size_t> places;
  for (const auto& [gpu, before, after] : report.gpus) {
    const std::optional<compat::Minimum>& was = before.minimum;
    const std::optional<compat::Minimum>& is = after.minimum;
    if (!was || !is || !is->is_above(*was)) continue;
    const auto [place, fresh] = places.try_emplace(
        {was->release, is->release, is->requirement.need}, report.findings.size());
    if (fresh) {
      report.findings.push_back(findings::make_finding(FindingCode::driver_raised, report.input,
                                                       findings::describe_rise(*was, *is), {},
                                                       catalog));
    }
    report.findings[place->second].gpus.push_back(gpu.name);
  }
}

// As opposed to a file for one target, which has nothing to lose.
bool was_open_to_slimming(const FileChange& file) {
  return file.left_because.empty() &&
         (file.before != file.after || std::ranges::any_of(file.binaries, [](const Binary& binary) {
            return binary.format <= FileFormat::fatbin || binary.format == FileFormat::bundle;
          }));
}

}  // namespace

compat::Verdicts judge_input(const Inventory& inventory, const Options& options,
                             const catalog::Catalog& catalog) {
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::unreadable &&
        (inventory.download_bytes || remark.path == inventory.artifact))
      throw CommandError("{}: {}", remark.path, remark.text);
  }
  compat::Verdicts report = compat::verdicts(inventory, options.gpus, true, catalog);
  if (options.cuts_gpu_code() && report.files.empty() &&
      (report.results.empty() || report.results.front().files.empty()))
    throw CommandError("{} has no compiled GPU code to slim", inventory.artifact);
  for (const compat::Result& result : report.results) {
    if (!report.survey && has_nothing_for(result)) {
      throw CommandError(
          "{} has no code for {}, so nothing was written; `gpuship check` shows what it runs on",
          inventory.artifact, result.gpu.name);
    }
  }
  return report;
}

void judge_result(const Inventory& inventory, const compat::Verdicts& before, const Plan& plan,
                  const catalog::Catalog& catalog, Report& report) {
  add_unreached(inventory, plan, report.files);
  report.has_dropped = plan.drops_any();
  const bool any_open = std::ranges::any_of(report.files, was_open_to_slimming);
  const Inventory after = inventory_after(inventory, report.files);
  std::vector<Device> gpus;
  gpus.reserve(before.results.size());
  for (const compat::Result& result : before.results) gpus.push_back(result.gpu);
  const compat::Verdicts now = compat::verdicts(after, gpus, true, catalog);
  for (std::size_t index = 0; index < before.results.size(); ++index) {
    const compat::Result& was = before.results[index];
    verify_whole(was, now.results[index].judgement, before.survey, plan);
    if (!before.survey || was.judgement.verdict != Verdict::none)
      report.gpus.push_back({was.gpu, was.judgement, now.results[index].judgement});
  }
  for (const Binary& binary : after.binaries) {
    for (const Module& module : binary.modules) {
      for (const Image& image : module.images) report.gpu_code_after += image.stored_bytes;
    }
  }
  report.findings = findings::describe_remarks(inventory, catalog);
  std::erase_if(report.findings,
                [](const Finding& finding) { return !leaves_job_undone(finding); });
  add_raised_drivers(report, catalog);
  std::ranges::move(plan.doubts_about_drops(catalog), std::back_inserter(report.findings));
  report.installed_before = report.installed_after = installed_bytes(inventory);
  for (const FileChange& file : report.files) {
    report.installed_after -= file.before - file.after;
    if (file.is_variant) {
      report.findings.push_back(findings::make_finding(FindingCode::variant_changed, file.path,
                                                       "It now promises only what is left.", {},
                                                       catalog));
    }
    if (file.left_because.empty()) continue;
    Finding& finding = report.findings.emplace_back(
        findings::make_finding(FindingCode::not_slimmed, file.path,
                               fmt::format("Left as it was: {}.", file.left_because), {}, catalog));
    if (file.failed_check || !any_open) finding.severity = Severity::error;
    if (file.failed_check)
      finding.fix = "Try without --compress or --strip-debug. If it still fails, please report it.";
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
}

}  // namespace gpuship::slim
