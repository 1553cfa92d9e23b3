#include "commands/split/split.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/temporary_name.h"
#include "base/text.h"
#include "compat/variant.h"
#include "findings/check.h"
#include "findings/make.h"
#include "formats/archive/wheel_editor.h"
#include "formats/python/wheel_name.h"
#include "slim/folder.h"
#include "slim/slim.h"
#include "slim/variant.h"
#include "slim/verify.h"

namespace gpuship::splitting {
namespace {

// "sm80.sm90", which a local version and a variant's label can both be.
std::string label_of(const std::vector<Device>& gpus) {
  std::set<std::pair<unsigned, std::string>> names;
  for (const Device& gpu : gpus)
    names.emplace(gpu.sm, gpu.vendor == Vendor::amd ? gpu.amd.chip : fmt::format("sm{}", gpu.sm));
  std::vector<std::string> words;
  words.reserve(names.size());
  for (const auto& [sm, name] : names) words.push_back(name);
  return join(words, ".");
}

class Splitter {
 public:
  Splitter(const Inventory& inventory, const Request& request, const slim::Options& options,
           const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress)
      : inventory_(inventory),
        request_(request),
        options_(options),
        catalog_(catalog),
        file_(slim::content_of(inventory.artifact)),
        budget_(options.limits, file_.bytes().size() * request.groups.size()),
        work_{pool, workspace_, budget_, progress},
        identity_(at_place([&] { return inventory.artifact; },
                           [&] { return archive::read_wheel_identity(file_.bytes(), work_); })) {
    report_ = {.input = inventory.artifact, .bytes = file_.bytes().size(), .mark = request.mark};
  }

  Report run(const Outputs& outputs) {
    for (const std::vector<Device>& gpus : request_.groups) {
      const std::string label = label_of(gpus);
      if (std::ranges::count(report_.parts, label, &Part::label) > 0)
        throw CommandError("two of the wheels would be for {}; name such GPUs in one --gpu", label);
      Part& part = report_.parts.emplace_back(Part{.label = label});
      name(part);
      destinations_.push_back(outputs.file(part.path));
    }
    if (!request_.dry_run) remove_abandoned_temporaries(request_.folder, false);
    for (std::size_t index = 0; index < report_.parts.size(); ++index) make(index);
    std::ranges::stable_sort(report_.findings, {}, &Finding::severity);
    report_.written =
        !request_.dry_run && std::ranges::none_of(report_.findings, leaves_job_undone);
    for (std::size_t index = 0; report_.written && index < staged_.size(); ++index)
      destinations_[index].commit(*staged_[index]);
    return std::move(report_);
  }

 private:
  void name(Part& part) const {
    archive::WheelIdentity identity = identity_;
    if (request_.mark == Mark::name) identity.name += "-" + replace_all(part.label, ".", "-");
    if (request_.mark == Mark::local)
      identity.version += (contains(identity.version, "+") ? "." : "+") + part.label;
    std::string_view old = base_name(inventory_.artifact);
    strip_suffix(old, ".whl");
    std::vector<std::string_view> fields = split(old, "-");
    if (request_.mark == Mark::variant && !label_in_name().empty()) fields.pop_back();
    std::string file = identity.stem();
    for (const std::string_view field : fields | std::views::drop(2))
      file.append("-").append(field);
    if (request_.mark == Mark::variant) file += "-" + part.label;
    part.path =
        fmt::format("{}{}{}.whl", request_.folder,
                    request_.folder.empty() || request_.folder.ends_with('/') ? "" : "/", file);
    part.name = identity.name;
    part.version = identity.version;
  }

  std::string label_in_name() const {
    const auto file = python::read_file_name(base_name(inventory_.artifact));
    return file ? file->label : "";
  }

  std::string variant_for(Part& part, const slim::Report& slimmed) const {
    std::vector<Device> gpus;
    std::vector<compat::Result> results;
    for (const auto& [gpu, before, after] : slimmed.gpus) {
      gpus.push_back(gpu);
      results.push_back({gpu, after});
    }
    if (identity_.variant) part.properties = python::read_variant(*identity_.variant).properties;
    part.properties = compat::with_drivers(compat::with_gpus(part.properties, gpus), results);
    return python::write_variant({part.label, part.properties}, identity_.variant.value_or(""));
  }

  void make(std::size_t index) {
    Part& part = report_.parts[index];
    slim::Options options = options_;
    options.gpus = request_.groups[index];
    options.spares_nvidias_files = true;
    if (request_.mark == Mark::variant)
      options.gpus = slim::with_implied_gpus(options.gpus, inventory_, catalog_);
    Buffer smaller;
    const slim::Report slimmed =
        slim::slim(inventory_, {.take = [&](const Buffer& result) { smaller = result; }}, Outputs(),
                   options, catalog_, work_.pool, work_.progress);
    for (const Finding& finding : slimmed.findings) {
      if (finding.code != FindingCode::variant_changed || request_.mark != Mark::variant)
        add(finding);
    }
    archive::WheelIdentity identity = archive::read_wheel_identity(smaller.bytes(), work_);
    identity.name = part.name;
    identity.version = part.version;
    if (request_.mark == Mark::variant) identity.variant = variant_for(part, slimmed);
    const Splice content = archive::with_identity(smaller.bytes(), identity, work_);
    part.bytes = content.size();
    if (request_.dry_run) {
      judge(part, content.joined(workspace_), slimmed);
      return;
    }
    const Destination& destination = destinations_[index];
    const Buffer written = staged_.emplace_back(destination.stage(content))->read_back();
    if (!content.equals(written.bytes()))
      throw CommandError("cannot write {}: it reads back changed", part.path);
    judge(part, written, slimmed);
    part.replaced =
        destination.is_taken() && !content.equals(slim::content_of(destination.path()).bytes());
    if (part.replaced && !request_.force)
      throw CommandError("{} is there already, and differs; --force replaces it", part.path);
  }

  // As `check` will see it.
  void judge(Part& part, const Buffer& wheel, const slim::Report& slimmed) {
    const auto inputs = std::make_shared<source::Inputs>(options_.limits.file_bytes);
    inputs->add(part.path, wheel);
    const Inventory inventory =
        scan::scan({part.path}, {.limits = options_.limits, .inputs = inputs}, work_.pool,
                   work_.progress)
            .front();
    findings::Options options{.device_only = true};
    for (const slim::GpuResult& result : slimmed.gpus) options.settings.gpus.push_back(result.gpu);
    findings::Report report = findings::check(inventory, options, catalog_);
    for (std::size_t index = 0; index < slimmed.gpus.size(); ++index) {
      at_place(
          [&] { return fmt::format("nothing was written, since {} failed its check", part.path); },
          [&] {
            slim::verify_verdict(slimmed.gpus[index].gpu, slimmed.gpus[index].after,
                                 report.results[index].judgement);
          });
    }
    for (const Finding& finding : report.findings) {
      if (finding.code == FindingCode::variant_mismatch || leaves_job_undone(finding)) {
        add(finding);
      } else if (finding.severity == Severity::error && !finding.gpus.empty()) {
        // The original has this gap too, but it did not have the GPU in its name.
        add(findings::as_warning(finding));
      }
    }
    part.results = std::move(report.results);
  }

  // Each wheel has the same files, and so the same to say of them.
  void add(const Finding& finding) {
    const auto key = [](const Finding& each) { return std::tie(each.code, each.path, each.gpus); };
    if (std::ranges::none_of(report_.findings,
                             [&](const Finding& each) { return key(each) == key(finding); }))
      report_.findings.push_back(finding);
  }

  const Inventory& inventory_;
  const Request& request_;
  const slim::Options& options_;
  const catalog::Catalog& catalog_;
  const Buffer file_;
  Workspace workspace_{64 * kMiB};
  Budget budget_;
  const Work work_;
  const archive::WheelIdentity identity_;
  Report report_;
  std::vector<Destination> destinations_;
  std::vector<std::unique_ptr<NewFile>> staged_;
};

}  // namespace

Report split_wheel(const Inventory& inventory, const Request& request, const slim::Options& options,
                   const Outputs& outputs, const catalog::Catalog& catalog, ThreadPool& pool,
                   Progress& progress) {
  return Splitter(inventory, request, options, catalog, pool, progress).run(outputs);
}

}  // namespace gpuship::splitting
