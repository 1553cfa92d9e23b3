#include "commands/toolkit/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tree.h"
#include "commands/console.h"
#include "commands/reporter.h"
#include "commands/toolkit/components.h"
#include "commands/toolkit/report.h"
#include "commands/toolkit/resolve.h"
#include "commands/variables.h"
#include "compat/catalog/software.h"
#include "findings/make.h"
#include "source/cache.h"

namespace gpuship::toolkit {
namespace {

struct Flags {
  Limits limits;
  std::optional<std::string> version;
  std::optional<std::string> platform;
  std::optional<std::string> output;
  std::vector<std::string> components;
  std::vector<std::string> libraries;
  std::vector<std::string> files;
  std::optional<std::string> mirror;
  std::optional<std::string> cache;
  std::optional<std::string> lock;
  std::optional<std::string> format;
  unsigned retries = 4;
  bool dry_run = false;
  bool offline = false;
  bool update = false;
  bool strict = false;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("VERSION", &flags.version, "As in 13.0.2; 13.0 is its newest update");
  set.add("--platform", "NAME", &flags.platform,
          "linux-64, linux-aarch64, win-64 or win-arm64 (default: this one)");
  set.add("-o,--output", "DIR", &flags.output, "The folder to make");
  set.add("--components", "LIST", &flags.components,
          "As in default,nvrtc,cublas (default: what compiles and links)");
  set.add("--with", "LIB[=VERSION]", &flags.libraries,
          "cutensor, cudnn, cusparselt, nvshmem or nccl");
  set.add("--from", "FILE", &flags.files,
          "Unpack these .deb packages, archives or Windows installer")
      .takes_several = true;
  set.add("--mirror", "DIR|URL", &flags.mirror, "In place of NVIDIA's address").variable =
      "GPUSHIP_MIRROR";
  set.add("--cache", "DIR", &flags.cache,
          fmt::format("Where downloads are kept (default: {})", source::kUsualCache))
      .variable = "GPUSHIP_CACHE";
  set.add("--lock", "FILE", &flags.lock, "Follow this lock file, or write it if it is not there");
  set.add("--update", &flags.update, "Read the manifests again in spite of a lock file");
  set.add("--offline", &flags.offline, "Use only the lock file and the cache");
  set.add("--retries", "N", &flags.retries, "For a download that makes no progress (default 4)");
  set.add("--dry-run", &flags.dry_run, "List the archives and their sizes, and write nothing");
  add_format_flag(set, flags.format, formats().offered());
  add_strict_flag(set, flags.strict);
  add_limit_flags(set, flags.limits);
}

std::string own_platform() {
  return platform_name(own_cpu(), kOnWindows);
}

const catalog::Platform& platform_named(const std::string& name, const catalog::Catalog& catalog) {
  const std::vector<const catalog::Platform*> platforms = catalog::parse_platforms({name}, catalog);
  if (platforms.size() != 1) throw CommandError("a toolkit is for one platform");
  return *platforms.front();
}

// What the flags leave open comes from `base`.
Request request_of(const Flags& flags, Request base, const catalog::Catalog& catalog) {
  if (flags.version) {
    const Version series = catalog::parse_cuda(*flags.version, catalog);
    const auto exact = DottedVersion::parse(*flags.version);
    base.cuda = exact && exact->size() > 2 ? exact->text() : series.text();
  }
  if (base.cuda.empty())
    throw CommandError("name the CUDA release, as in `gpuship toolkit 13.0.2 -o cuda`");
  if (flags.platform || base.platform.empty())
    base.platform = platform_named(flags.platform.value_or(own_platform()), catalog).name;
  if (!flags.components.empty() || base.components.empty())
    base.components = parse_components(flags.components, catalog);
  if (!flags.libraries.empty()) base.libraries = parse_products(flags.libraries, catalog);
  return base;
}

bool is_made_of(const Recipe& recipe, const std::vector<Archive>& own) {
  std::vector<Archive> locked = recipe.archives;
  std::erase_if(locked, [](const Archive& each) { return each.product != kOwnFile; });
  return std::ranges::equal(locked, own, {}, &Archive::sha256, &Archive::sha256);
}

// From the lock file that was named, or the one that an earlier run left in the folder, or else
// from the manifests.
Recipe recipe_of(const Flags& flags, const std::string& folder, const std::vector<Archive>& own,
                 const Mirror& mirror, const catalog::Catalog& catalog) {
  Request base;
  if (flags.lock && status_of(*flags.lock)) {
    Recipe locked = read_lock(*flags.lock);
    base = locked.request;
    Request request = request_of(flags, base, catalog);
    if (request.cuda == locked.cuda) request.cuda = base.cuda;
    if (!flags.update && (request != base || (!own.empty() && !is_made_of(locked, own))))
      throw CommandError(
          "{} was written for another toolkit than these flags ask for; --update rewrites it",
          *flags.lock);
    if (!flags.update) return locked;
  }
  const Request request = request_of(flags, base, catalog);
  const std::string left = fmt::format("{}/{}", folder, kLockName);
  if (!folder.empty() && !flags.update && is_file(left)) {
    Recipe earlier = read_lock(left);
    if (earlier.request == request && is_made_of(earlier, own)) return earlier;
  }
  return resolve(request, platform_named(request.platform, catalog), own, mirror, catalog);
}

Variables variables_of(const std::string& folder, const catalog::Platform& platform) {
  if (folder.empty()) return {};
  Variables variables = {
      {"CUDA_HOME", native_path(folder)},
      {"CUDA_PATH", native_path(folder)},
      {"CUDACXX", native_path(folder + (platform.windows ? "/bin/nvcc.exe" : "/bin/nvcc"))}};
  // Programs and libraries for another platform are of no use on this one's paths.
  // Windows on Arm runs this program too.
  if (kOnWindows ? !platform.windows : platform.name != own_platform()) return variables;
  const auto put_first = [&](const char* name, std::vector<std::string> folders) {
    if (const auto before = environment_variable(name)) folders.push_back(*before);
    variables.emplace_back(name, join_paths(folders));
  };
  if (platform.windows) {
    // Since CUDA 13 the DLLs are in a folder for their CPU.
    put_first("PATH", {folder + "/bin",
                       folder + "/bin/" + std::string(base_name(platform.library_folder))});
  } else {
    put_first("PATH", {folder + "/bin"});
    put_first("LD_LIBRARY_PATH", {folder + "/lib64"});
  }
  return variables;
}

std::vector<Finding> findings_of(const Answer& answer, const catalog::Platform& platform,
                                 const catalog::Catalog& catalog) {
  std::vector<Finding> findings;
  for (const auto& sentences :
       {answer.recipe.left_out, answer.assembly.value_or(Assembly()).left_out}) {
    for (const std::string& each : sentences)
      findings.push_back(
          findings::make_finding(FindingCode::component_left_out, "", each, {}, catalog));
  }
  const std::vector<std::string> missing = missing_files(answer.folder, platform);
  if (answer.assembly && !missing.empty())
    findings.push_back(findings::make_finding(FindingCode::toolkit_incomplete, "",
                                              fmt::format("It lacks {}.", in_words(missing)), {},
                                              catalog));
  return findings;
}

int make_toolkit(const CommonFlags& common, const Flags& flags, const Format& format) {
  const bool only_variables = format == kShellVariables || format == kGithubVariables;
  if (flags.output.value_or("").empty() && (!flags.dry_run || only_variables))
    throw CommandError("name the folder to make with -o");
  if (flags.lock == "") throw CommandError("--lock needs the name of a file");
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  std::optional<Destination> lock;
  if (flags.lock && (flags.update || !status_of(*flags.lock)))
    lock = outputs_beside(common, {flags.files}).file(*flags.lock);
  const Mirror mirror(flags.mirror.value_or(std::string(kNvidiaAddress)), flags.retries,
                      flags.offline);
  const Cache cache(flags.cache);
  Sources sources{mirror, cache};
  const std::vector<Archive> own = describe_files(flags.files, sources.own_files);

  Answer answer{.folder = flags.output.value_or("").empty() ? "" : resolved_path(*flags.output)};
  answer.recipe = recipe_of(flags, answer.folder, own, mirror, catalog);
  for (const Archive& archive : answer.recipe.archives)
    answer.cached.push_back(cache.seems_to_have(archive));
  if (!flags.dry_run) {
    with_progress([&](Progress& progress) {
      answer.assembly =
          assemble(answer.recipe, answer.folder, sources, flags.limits, catalog, progress);
    });
    if (lock) save(*lock, lock_text(answer.recipe));
  }
  const catalog::Platform& platform = platform_named(answer.recipe.request.platform, catalog);
  answer.variables = variables_of(answer.folder, platform);
  answer.findings = findings_of(answer, platform, catalog);

  Reporter(format).write(formats(), answer);
  if (only_variables) {
    for (const Finding& finding : answer.findings) complain(finding.message);
  }
  return exit_code(answer.findings, flags.strict);
}

int run(const CommonFlags& common, const Flags& flags) {
  const Format format = chosen_format(common, flags.format, formats().offered());
  return run_for_eval(format, [&] { return make_toolkit(common, flags, format); });
}

}  // namespace

Command command() {
  return {"toolkit", "A minimal CUDA toolkit for a build machine", declare, run};
}

}  // namespace gpuship::toolkit
