#include "commands/slim/command.h"

#include "base/error.h"
#include "base/files.h"
#include "base/folder_lock.h"
#include "base/needed_file.h"
#include "base/process.h"
#include "base/temporary_name.h"
#include "commands/console.h"
#include "commands/gate.h"
#include "commands/remote.h"
#include "commands/reporter.h"
#include "commands/slim/formats.h"
#include "commands/slim_flags.h"
#include "compat/generations.h"
#include "slim/records.h"
#include "slim/slim.h"
#include "source/source.h"

namespace gpuship::slim {
namespace {

struct Flags {
  InputFlags input;
  std::vector<std::string> gpus;
  std::optional<std::string> output;
  CutFlags cut;
  bool in_place = false;
  bool force = false;
  bool dry_run = false;
  bool strict = false;
};

void declare(FlagSet& set, Flags& flags) {
  flags.input.inputs.resize(1);
  set.add_operand("INPUT", &flags.input.inputs.front(),
                  "A library, program, object, static archive, fatbin, bundle,\nwheel, conda "
                  "package, zip, tar, folder, saved image or docker://REF")
      .required = true;
  set.add("-o,--output", "OUT", &flags.output, "The file or folder to write");
  set.add("--in-place", &flags.in_place, "Replace the input's files").excludes = "--output";
  set.add("--force", &flags.force, "Replace a file of that name in the output folder");
  set.add("--dry-run", &flags.dry_run, "Say what would happen, and write nothing");
  add_gpu_flag(set, flags.gpus, "Keep only the code that these GPUs load");
  add_cut_flags(set, flags.cut);
  add_strict_flag(set, flags.strict);
  set.add("--all", &flags.input.all, "Cut no list");
  set.add("--platform", "NAME", &flags.input.remote.platform,
          "Of an image in a registry, as in linux/arm64");
  add_limit_flags(set, flags.input.limits);
}

Request request_of(const Flags& flags) {
  using Kind = Request::Kind;
  Request request{Kind::copy, flags.output.value_or(""), flags.force, flags.strict};
  if (flags.in_place) request.kind = Kind::in_place;
  if (flags.dry_run) request.kind = Kind::dry_run;
  if (request.kind == Kind::copy && request.output.empty())
    throw CommandError("say where the result goes: -o OUT, --in-place or --dry-run");
  return request;
}

// Before the scan, which must see neither another run's half-done work nor a dead one's.
void take_over(const std::string& input, std::optional<FolderLock>& lock) {
  const std::string real = real_path(input);
  if (real.empty()) return;
  lock.emplace(installation_of(real),
               [&] { complain("waiting for another run to finish with " + input); });
  remove_abandoned_temporaries(is_folder(real) ? real : normal_path(real + "/.."), is_folder(real));
}

Buffer fetch_image(const Flags& flags, ThreadPool& pool) {
  const std::string& input = flags.input.inputs.front();
  if (flags.in_place) throw CommandError("nothing is pushed to a registry; name a file with -o");
  Buffer tar;
  with_progress([&](Progress& progress) {
    Remote remote(flags.input.remote, {}, {.limits = flags.input.limits}, pool, progress);
    tar = at_place([&] { return input; }, [&] { return remote.fetch_image(input, progress); });
  });
  return tar;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  Options options = options_from(flags.cut, named_gpus(flags.gpus, catalog), flags.input.limits);
  if (!options.cuts_gpu_code() && !options.strip_host && options.drops.empty())
    throw CommandError(
        "say what to cut: --gpu LIST, --strip-host, --strip-debug, --compress zstd or --drop "
        "PATTERN");
  Request request = request_of(flags);
  std::string input = flags.input.inputs.front();
  while (input.ends_with("//")) input.pop_back();
  if (is_remote(input) && !is_remote_image(input))
    throw CommandError("slim takes a package from this machine; download {} first", input);
  const Outputs outputs = outputs_beside(common, {flags.input.inputs});
  refuse_bad_output(input, request, outputs);
  std::optional<FolderLock> lock;
  if (request.kind == Request::Kind::in_place) take_over(input, lock);

  ThreadPool pool(common.jobs);
  const auto inputs = std::make_shared<source::Inputs>(flags.input.limits.file_bytes);
  if (is_pipe(input))
    request.piped = in_needed_file("input", input, [&] { return inputs->read(input); });
  if (is_remote_image(input)) {
    request.piped = fetch_image(flags, pool);
    inputs->add(input, *request.piped);
  }
  scan::Options scan_options = scan_options_for(options);
  scan_options.inputs = inputs;
  const std::vector<Inventory> inventories = scan_with_progress({input}, scan_options, pool);
  options.gpus = compat::as_they_apply(options.gpus, pointers_to(inventories));
  Report result;
  with_progress([&](Progress& progress) {
    result = slim(inventories.front(), request, outputs, options, catalog, pool, progress);
  });

  const Reporter reporter(common);
  const std::string text =
      formats().render(reporter.shown(), {result, flags.input.all}, output_takes_colour());
  // The report must not end up in the file that was just written there.
  if (!result.output.empty() && is_standard_output(result.output) && result.output != "/dev/null") {
    write_diagnostic(text);
  } else {
    write_output(text);
  }
  reporter.complain_of_undone(result.findings);
  return exit_code(result.findings, flags.strict);
}

}  // namespace

Command command() {
  return {"slim", "The same library, package, environment or image, smaller", declare, run};
}

}  // namespace gpuship::slim
