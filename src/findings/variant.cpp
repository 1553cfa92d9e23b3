#include "findings/variant.h"

#include <algorithm>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "compat/evaluate.h"
#include "compat/variant.h"
#include "formats/python/wheel_name.h"

namespace gpuship::findings {
namespace {

// The wheels of one release have one name, and must not stand in for each other.
Inventory only_of(const Package& wheel, const Inventory& inventory) {
  Inventory own{.artifact = wheel.files.front(), .packages = {wheel}};
  const std::string root = NestedPath::of_member(own.artifact, "");
  const auto is_inside = [&](const auto& each) { return each.path.starts_with(root); };
  std::ranges::copy_if(inventory.binaries, std::back_inserter(own.binaries), is_inside);
  std::ranges::copy_if(inventory.loadables, std::back_inserter(own.loadables), is_inside);
  std::ranges::copy_if(inventory.remarks, std::back_inserter(own.remarks), is_inside);
  return own;
}

void hold_properties(const python::Properties& properties, const Inventory& wheel,
                     const catalog::Catalog& catalog, std::vector<Finding>& findings) {
  const std::vector<Device> gpus = compat::gpus_offered(properties, wheel.binaries, catalog);
  if (gpus.empty() || wheel.binaries.empty()) return;
  const std::vector<compat::Result> results = compat::verdicts(wheel, gpus, true, catalog).results;
  for (const compat::Offer offer : {compat::Offer::named, compat::Offer::implied}) {
    Devices failing;
    std::vector<std::string> words;
    for (const compat::Result& result : results) {
      const compat::Verdict verdict = result.judgement.verdict;
      if (compat::offer_to(result.gpu, properties) != offer ||
          (verdict != compat::Verdict::none && verdict != compat::Verdict::partial))
        continue;
      failing.push_back(&result.gpu);
      words.push_back(fmt::format("{} ({})", result.gpu.architecture(), name_of(verdict)));
    }
    if (failing.empty()) continue;
    const bool is_named = offer == compat::Offer::named;
    Finding finding = make_finding(
        FindingCode::variant_mismatch, wheel.artifact,
        fmt::format("Its variant.json {} {}, on which it does not run.",
                    is_named ? "offers it to" : "names an earlier GPU, and so also offers it to",
                    in_words(words)),
        failing, catalog);
    if (!is_named) finding.fix = "Build for that GPU too, or publish a variant that names it.";
    findings.push_back(is_named ? finding : as_warning(finding));
  }
  const std::optional<Version> promised = compat::lower_bound_of(properties);
  std::optional<Version> needed;
  for (const compat::Result& result : results)
    needed = std::max(needed, compat::cuda_needed(result));
  if (promised && needed && *promised < *needed) {
    findings.push_back(make_finding(
        FindingCode::variant_mismatch, wheel.artifact,
        fmt::format(
            "Its variant.json offers it to drivers from CUDA {} on, and its code needs one for {}.",
            promised->text(), needed->text()),
        {}, catalog));
  }
}

}  // namespace

std::vector<Finding> check_variants(const Inventory& inventory, const catalog::Catalog& catalog) {
  std::vector<Finding> findings;
  for (const Package& wheel : inventory.packages) {
    if (!wheel.variant) continue;
    const std::string& path = wheel.files.front();
    try {
      const python::WheelVariant variant = python::read_variant(*wheel.variant);
      const auto name = python::read_file_name(base_name(path));
      if (name && name->label != variant.label)
        throw InputError("it has the label {}, and the file's name has {}", variant.label,
                         name->label.empty() ? "none" : name->label);
      hold_properties(variant.properties, only_of(wheel, inventory), catalog, findings);
    } catch (const InputError& error) {
      findings.push_back(make_finding(
          FindingCode::variant_mismatch, path,
          fmt::format("Its variant.json cannot be used, since {}.", error.what()), {}, catalog));
      findings.back().users_see = "the installer refuses the wheel";
    }
  }
  return findings;
}

}  // namespace gpuship::findings
