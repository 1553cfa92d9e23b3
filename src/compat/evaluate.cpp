#include "compat/evaluate.h"

#include <algorithm>

#include "compat/dependencies.h"
#include "compat/generations.h"

namespace gpuship::compat {
namespace {

// Of the files that have a say.
using Judgements = std::vector<const Judgement*>;

Evidence without_judged_code(const Input& input, Vendor vendor) {
  if (input.is_only_for_others(vendor))
    return {.failure = vendor == Vendor::amd ? Reason::only_nvidia_code : Reason::only_amd_code};
  if (input.vendors().contains(vendor)) return {.doubt = Reason::host_code_picks};
  if (input.compiles_at_run_time()) return {.doubt = Reason::compiled_at_run_time};
  return {.failure = Reason::no_gpu_code};
}

Evidence evidence_of(const Judgements& files) {
  const auto count = [&](Verdict verdict) {
    return static_cast<std::size_t>(std::ranges::count(files, verdict, &Judgement::verdict));
  };
  const auto first = [&](Verdict verdict) {
    const auto found = std::ranges::find(files, verdict, &Judgement::verdict);
    return found == files.end() ? std::nullopt : std::optional((*found)->cause);
  };
  // A single file's own cause says more than a count of files.
  const auto share = [&](Share::Of of, std::size_t some) -> std::optional<Cause> {
    if (some == 0) return std::nullopt;
    return files.size() == 1 ? files.front()->cause : Share{of, some, files.size()};
  };
  Evidence evidence{
      .any_loads = count(Verdict::native) + count(Verdict::jit) + count(Verdict::partial) > 0,
      .doubt = first(Verdict::unknown),
      .jit = share(Share::Of::files_with_jit, count(Verdict::jit))};
  evidence.failure = evidence.any_loads ? share(Share::Of::files_that_fail,
                                                count(Verdict::partial) + count(Verdict::none))
                                        : first(Verdict::none);
  if (std::ranges::any_of(files, [](const Judgement* file) { return file->cause != Cause(); }))
    evidence.remark = files.size() == 1 ? files.front()->cause : Reason::files_set_modules_aside;
  return evidence;
}

void add_libraries(const Input& input, const Machine& machine, const catalog::Catalog& catalog,
                   Evaluation& evaluation) {
  for (const Library& library : input.libraries()) {
    const bool has_twin =
        machine.has_other_cpu_than(library) && input.has_twin_for(library, machine.gpu.host);
    if (library.vendor != machine.gpu.vendor || has_twin) continue;
    evaluation.files.push_back(evaluate_file(input, library, machine, catalog));
    evaluation.result.files.push_back({library.path, evaluation.files.back().judgement});
  }
  blame_dependencies(evaluation.files, input.closure());
}

void add_kernel_data(const Input& input, const Device& gpu, const catalog::Catalog& catalog,
                     Evaluation& evaluation) {
  for (const DataSet& set : input.data_sets()) {
    Judgement judgement{
        decide(serves(set, gpu) ? Evidence{.any_loads = true} : Evidence{.failure = set.library})};
    if (judgement.verdict == Verdict::native) {
      judgement.minimum = minimum_for(gpu_requirement(gpu), gpu, catalog);
    } else {
      evaluation.missing_data.push_back({&set, is_required(set, input.data_sets(), gpu)});
      if (!evaluation.missing_data.back().required) continue;
    }
    evaluation.result.files.push_back({set.folder, judgement});
  }
}

Judgements with_a_say(const Input& input, const Evaluation& evaluation) {
  const std::vector<FileResult>& files = evaluation.result.files;
  // Data that is there cannot make up for a library that does not load.
  const bool data_serves = !input.has_required_file(evaluation.result.gpu.vendor);
  Judgements judgements;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const Judgement& file = files[index].judgement;
    const bool is_data = index >= evaluation.files.size();
    if (is_data ? data_serves || file.verdict == Verdict::none
                : file.cause != Cause(Reason::host_code_picks))
      judgements.push_back(&file);
  }
  return judgements;
}

ModuleCounts total_modules(const std::vector<FileResult>& files) {
  ModuleCounts total;
  for (const FileResult& file : files) {
    total.native += file.judgement.modules.native;
    total.jit += file.judgement.modules.jit;
    total.missing += file.judgement.modules.missing;
    total.unjudged += file.judgement.modules.unjudged;
  }
  return total;
}

void add_software(const Judgements& files, const Input& input, const Device& gpu,
                  const catalog::Catalog& catalog, Judgement& whole) {
  std::optional<Requirement> highest;
  for (const Judgement* file : files) {
    if (file->through_driver) whole.through_driver = file->through_driver;
    if (!file->minimum) continue;
    if (!highest) highest = file->minimum->requirement;
    highest->raise_to(file->minimum->requirement);
  }
  if (highest) whole.minimum = minimum_for(*highest, gpu, catalog);
  whole.image_driver = driver_asked_for(input.inventory().container_images, gpu, catalog);
}

}  // namespace

Evaluation evaluate(const Input& input, const Machine& machine, const catalog::Catalog& catalog) {
  const Device& gpu = machine.gpu;
  Evaluation evaluation{{gpu}};
  add_libraries(input, machine, catalog, evaluation);
  if (gpu.vendor == Vendor::amd) add_kernel_data(input, gpu, catalog, evaluation);
  const Judgements files = with_a_say(input, evaluation);
  Evidence evidence = files.empty() ? without_judged_code(input, gpu.vendor) : evidence_of(files);
  evaluation.of_code = decide(evidence);

  if (const auto& driver = machine.software.driver) {
    evaluation.image_problems =
        find_image_problems(input.inventory().container_images, gpu, *driver, catalog);
  }
  for (const ImageProblem& problem : evaluation.image_problems)
    (problem.kind == ImageProblem::Kind::refuses ? evidence.container_refused
                                                 : evidence.container_in_doubt) = true;
  evidence.unreadable = !input.is_whole();
  Judgement& whole = evaluation.result.judgement;
  whole = {decide(evidence), total_modules(evaluation.result.files)};
  if (whole.cause != Cause(Reason::unreadable)) add_software(files, input, gpu, catalog, whole);
  if (whole.cause != evaluation.of_code.cause) whole.through_driver.reset();
  return evaluation;
}

Verdicts summarise(const Input& input) {
  Verdicts summary{.artifact = input.inventory().artifact, .whole = input.is_whole()};
  const auto& dependencies = input.closure().dependencies;
  for (const Library& library : input.libraries()) {
    summary.files.push_back({library.path, (library.windows ? "Windows " : "") + library.host,
                             library.toolkit, library.parts.size(), library.host_picked.size(),
                             target_names(modules_of(library))});
    if (const auto used = dependencies.find(library.path); used != dependencies.end())
      summary.files.back().dependency = used->second;
  }
  return summary;
}

Verdicts verdicts(const Inventory& inventory, const std::vector<Device>& gpus, bool device_only,
                  const catalog::Catalog& catalog) {
  const loader::Closure nothing_followed;
  const Input input(inventory, nothing_followed, catalog);
  Verdicts all = summarise(input);
  all.survey = gpus.empty();
  for (const Device& gpu : all.survey ? generations_of(input.vendors(), catalog) : gpus)
    all.results.push_back(
        evaluate(input, {gpu, {gpu.driver, gpu.rocm}, device_only}, catalog).result);
  return all;
}

}  // namespace gpuship::compat
