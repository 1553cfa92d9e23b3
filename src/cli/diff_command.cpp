#include <algorithm>

#include "base/error.h"
#include "check/gate.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "diff/diff.h"
#include "report/annotations.h"
#include "report/diff_text.h"
#include "report/html.h"
#include "report/json.h"
#include "report/markdown.h"
#include "report/sarif.h"

namespace gpuship::cli {

int run_diff(const CommonFlags& common, const DiffFlags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const policy::Policy policy = policy_in_force(flags.gate, catalog);
  const Output output(
      common, flags.output, outputs_beside(common, {flags.input.inputs, {policy.path}}),
      {Format::text, Format::json, Format::markdown, Format::github, Format::sarif, Format::html});
  const policy::Settings named{.gpus = named_gpus(flags.gate.gpus, catalog)};

  ThreadPool pool(common.jobs);
  Inputs inputs(flags.input);
  check::Options options{.device_only = flags.gate.device_only || policy.device_only,
                         .kernels = !flags.no_kernels && inputs.listings_have_kernels()};
  const std::vector<Inventory> sides =
      inputs.read({.wants = options.kernels ? scan::shows_loadable_kernels : nullptr}, pool);
  if (output.wants(Format::text)) std::ranges::for_each(sides, refuse_if_unread);
  if (const auto platforms = check::platforms_of(sides.back()); platforms.size() == 1)
    options.platform = platforms.front();
  options.settings = policy.settings_for(options.platform);
  options.settings.override_with(named);
  const diff::Report changes = diff::compare(sides.front(), sides.back(), options, policy, catalog);

  const report::CheckView view{flags.input.all, policy.path};
  output.write([&](report::Page& page) { report::write_diff_text(changes, view, page); },
               [&](Format format) {
                 if (format == Format::json) return report::diff_json(changes);
                 if (format == Format::markdown) return report::diff_markdown(changes, view);
                 if (format == Format::html)
                   return report::diff_html(changes, size::attribute({&sides.back()}), view);
                 if (format == Format::github) return report::annotations(changes.findings);
                 return report::sarif(changes.findings, catalog, GPUSHIP_VERSION);
               });
  if (!output.is_seen()) complain_of_unreadable(sides);
  const int code = gate_exit_code(changes.findings, flags.gate, policy);
  if (code != kClean || changes.compared_code || !changes.accepted.empty()) return code;
  complain("nothing was compared, since neither release has code that can be judged");
  return kIncomplete;
}

}  // namespace gpuship::cli
