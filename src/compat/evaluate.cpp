#include "compat/evaluate.h"

#include <algorithm>

#include "compat/dependencies.h"
#include "compat/generations.h"

namespace gpuship::compat {
namespace {

Evidence without_judged_code(const Input& input, Vendor vendor) {
  if (input.is_only_for_others(vendor))
    return {.failure = vendor == Vendor::amd ? Reason::only_nvidia_code : Reason::only_amd_code};
  if (input.compiles_at_run_time()) return {.doubt = Reason::compiled_at_run_time};
  if (input.vendors().contains(vendor)) return {.doubt = Reason::host_code_picks};
  if (!input.bound_library().empty()) return {.doubt = CodeElsewhere{input.bound_library()}};
  return {.failure = Reason::no_gpu_code};
}

void add_libraries(const Input& input, const Machine& machine, const catalog::Catalog& catalog,
                   Evaluation& evaluation) {
  for (const Library& library : input.libraries()) {
    const bool has_twin =
        machine.has_other_cpu_than(library) && input.has_twin_for(library, machine.gpu.host);
    if (library.vendor == machine.gpu.vendor && !has_twin)
      evaluation.files.push_back(evaluate_file(input, library, machine, catalog));
  }
  blame_dependencies(evaluation.files, input.closure());
}

struct DataResult {
  const Package* package = nullptr;
  FileResult file;
};

std::vector<DataResult> judge_kernel_data(const Input& input, const Device& gpu,
                                          const catalog::Catalog& catalog, Evaluation& evaluation) {
  std::vector<DataResult> results;
  for (const DataSet& set : input.data_sets()) {
    Judgement judgement{
        decide(serves(set, gpu) ? Evidence{.any_loads = true} : Evidence{.failure = set.library})};
    if (judgement.verdict == Verdict::native) {
      judgement.minimum = minimum_for(gpu_requirement(gpu), gpu, catalog);
    } else {
      evaluation.missing_data.push_back({&set, is_required(set, input.data_sets(), gpu)});
      if (!evaluation.missing_data.back().required) continue;
    }
    const Package* package = input.owner_of(set.one_file);
    results.push_back({package, {set.folder, judgement, {}, name_of(package)}});
  }
  return results;
}

// For a package whose kernels are all compiled at run time. Programs fall back from an NVRTC that
// does not know the GPU to PTX for an older one, and have no such way around ptxas.
void judge_by_compiler(PackageEvaluation& evaluation) {
  const std::optional<CompilerChoice>& choice = evaluation.compiler;
  if (!choice) return;
  Evidence evidence{.doubt = choice->fit};
  if (choice->fails() && choice->is_ptxas()) {
    evidence.blocker = choice->driver_too_old ? Cause(Reason::driver_too_old) : choice->fit;
    evaluation.has_say = evaluation.by_compiler = true;
  }
  evaluation.judgement = {decide(evidence), {}, choice->minimum};
}

// What cannot be imported never gets to its kernels.
void judge_by_loader(PackageEvaluation& evaluation) {
  const LoadProblem* problem = evaluation.own->load_problem;
  Judgement& judgement = evaluation.judgement;
  Evidence evidence{.blocker = evaluation.own->refusal};
  if (problem != nullptr && problem->effect == LoadProblem::Effect::stops) {
    evidence = {.any_loads = evaluation.own->imports_in_spite_of_it, .failure = problem->cause};
  } else if (problem != nullptr) {
    evidence.doubt = problem->cause;
  } else if (!evidence.blocker) {
    return;
  }
  const Decision decision = decide(evidence);
  if (gravity_of(judgement.verdict) < gravity_of(decision.verdict)) return;
  static_cast<Decision&>(judgement) = decision;
  if (decision.verdict == Verdict::none) judgement.minimum.reset();
  evaluation.has_say = true;
  evaluation.by_compiler = false;
}

// Nothing if it has no code for this vendor or this CPU, or only such as is linked into others.
std::optional<PackageEvaluation> evaluate_package(const Input& input, const GpuPackage& package,
                                                  const std::vector<DataResult>& data,
                                                  const Machine& machine,
                                                  const catalog::Catalog& catalog,
                                                  std::vector<FileEvaluation>& all_files) {
  const Device& gpu = machine.gpu;
  std::vector<FileEvaluation*> files;
  for (FileEvaluation& file : all_files) {
    if (file.library->package == package.package) files.push_back(&file);
  }
  std::vector<const Judgement*> counted = weigh_files(input, machine, package, files);
  // Data that is there cannot make up for a library that does not load.
  const bool data_serves = !input.has_host_file(gpu.vendor);
  for (const auto& [owner, set] : data) {
    if (owner == package.package && (data_serves || set.judgement.verdict == Verdict::none))
      counted.push_back(&set.judgement);
  }
  const auto all_are = [&](const auto& is) {
    return counted.empty() && !package.compiles_at_run_time && std::ranges::all_of(files, is);
  };
  const auto is_for_building = [](const FileEvaluation* file) {
    return file->standing.role == FileRole::build_time;
  };
  if (all_are(is_for_building) && package.load_problem == nullptr &&
      (files.empty() || is_installed(package.package)))
    return std::nullopt;
  // A library that others use for one feature has a verdict, and no say in theirs.
  const bool is_feature = all_are([&](const FileEvaluation* file) {
    return is_for_building(file) || file->library->alternatives ||
           file->standing.evidence.kind == RoleEvidence::Kind::feature;
  });
  if (is_feature) {
    for (const FileEvaluation* file : files) {
      if (!file->library->parts.empty() &&
          file->standing.evidence.kind == RoleEvidence::Kind::feature)
        counted.push_back(&file->judgement);
    }
  }
  PackageEvaluation evaluation{&package, judge_package(package, counted, gpu, catalog),
                               !counted.empty() && !is_feature};
  evaluation.compiler = choose_compiler(package.compilers, gpu, machine.software, catalog);
  if (counted.empty() && package.compiles_at_run_time) judge_by_compiler(evaluation);
  judge_by_loader(evaluation);
  return evaluation;
}

void add_results(const std::vector<DataResult>& data, Evaluation& evaluation) {
  Result& result = evaluation.result;
  for (const FileEvaluation& file : evaluation.files) {
    result.files.push_back({file.library->path, file.judgement, file.standing,
                            name_of(file.library->package),
                            file.weight == FileEvaluation::Weight::passed_over});
  }
  for (const DataResult& set : data) result.files.push_back(set.file);
  for (const FileResult& file : result.files) {
    if (!file.passed_over) result.judgement.modules += file.judgement.modules;
  }
  for (const PackageEvaluation& each : evaluation.packages) {
    const Package* package = each.own->package;
    if (package == nullptr) continue;
    result.packages.push_back({package->name, package->version, each.judgement,
                               name_of(each.follows), each.has_say, each.own->is_vendors});
  }
}

}  // namespace

Evaluation evaluate(const Input& input, const Machine& machine, const catalog::Catalog& catalog) {
  const Device& gpu = machine.gpu;
  Evaluation evaluation{
      {.gpu = gpu,
       .driver = gpu.vendor == Vendor::nvidia ? machine.software.driver : std::nullopt}};
  add_libraries(input, machine, catalog, evaluation);
  std::vector<DataResult> data;
  if (gpu.vendor == Vendor::amd) data = judge_kernel_data(input, gpu, catalog, evaluation);
  std::vector<PackageEvaluation>& packages = evaluation.packages;
  for (const GpuPackage& package : input.packages()) {
    if (auto own = evaluate_package(input, package, data, machine, catalog, evaluation.files))
      packages.push_back(std::move(*own));
  }
  if (std::ranges::none_of(packages, &PackageEvaluation::has_say)) {
    for (PackageEvaluation& each : packages)
      each.has_say = each.judgement.verdict != Verdict::unknown;
  }
  pass_on_failures(packages);
  Judgement& whole = evaluation.result.judgement;
  Evidence evidence = std::ranges::any_of(packages, &PackageEvaluation::has_say)
                          ? weigh_packages(packages, gpu, catalog, whole)
                          : without_judged_code(input, gpu.vendor);
  if (packages.size() == 1 && packages.front().compiler && evidence.doubt) {
    evidence.doubt = packages.front().judgement.cause;
    whole.minimum = packages.front().judgement.minimum;
  }
  if (input.rests_on_cpu_build()) evidence.blocker = Reason::framework_for_cpu;
  evaluation.of_code = decide(evidence);

  if (const auto& driver = machine.software.driver) {
    evaluation.image_problems =
        find_image_problems(input.inventory().container_images, gpu, *driver, catalog);
  }
  for (const ImageProblem& problem : evaluation.image_problems)
    (problem.kind == ImageProblem::Kind::refuses ? evidence.container_refused
                                                 : evidence.container_in_doubt) = true;
  if (!gpu.false_libcuda.empty()) evidence.blocker = Reason::driver_hidden;
  evidence.unreadable = !input.is_whole();
  static_cast<Decision&>(whole) = decide(evidence);
  if (whole.cause == Cause(Reason::unreadable)) {
    whole = {decide(evidence)};
  } else {
    whole.image_driver = driver_asked_for(input.inventory().container_images, gpu, catalog);
  }
  if (whole.cause != evaluation.of_code.cause) {
    whole.through_driver.reset();
    whole.blamed.clear();
  }
  add_results(data, evaluation);
  return evaluation;
}

Verdicts summarise(const Input& input) {
  Verdicts summary{.artifact = input.inventory().artifact, .whole = input.is_whole()};
  summary.environment = std::ranges::any_of(
      input.packages(), [](const GpuPackage& each) { return is_installed(each.package); });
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
