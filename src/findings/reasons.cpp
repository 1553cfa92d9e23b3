#include "findings/reasons.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::findings {
namespace {

using compat::Reason;

std::string words_for(Reason reason) {
  switch (reason) {
    case Reason::all_loads:
      return "";
    case Reason::files_set_modules_aside:
      return "apart from narrow modules";
    case Reason::no_code:
      return "no code for this GPU";
    case Reason::next_to_none_loads:
      return "next to none of its kernels load";
    case Reason::little_ptx:
      return "apart from a little PTX";
    case Reason::stands_on_failed_package:
      return "it stands on a package that does not run";
    case Reason::driver_too_old:
      return "the driver is too old";
    case Reason::rocm_too_old:
      return "ROCm is too old";
    case Reason::gpu_dropped:
      return "the driver no longer supports this GPU";
    case Reason::driver_hidden:
      return "another libcuda hides the driver's";
    case Reason::refused_by_loader:
      return "ld.so refuses the file";
    case Reason::host_code_picks:
      return "host code picks what to load";
    case Reason::only_host_picked_loads:
      return "only code that host code picks can load";
    case Reason::compiled_at_run_time:
      return "its kernels are compiled at run time";
    case Reason::only_nvidia_code:
      return "it has only NVIDIA code";
    case Reason::only_amd_code:
      return "it has only AMD code";
    case Reason::no_gpu_code:
      return "no GPU code";
    case Reason::framework_for_cpu:
      return "its framework is a build for the CPU";
    case Reason::image_refuses_driver:
      return "the image refuses this driver";
    case Reason::image_may_fail:
      return "the image may not work with this driver";
    case Reason::unreadable:
      return "part of the input is unreadable";
  }
  return "";
}

std::string words_for(const compat::Share& share) {
  using Of = compat::Share::Of;
  const std::string modules =
      fmt::format("{} of {}", with_commas(share.count), counted(share.total, "module"));
  switch (share.of) {
    case Of::modules_that_fail:
      return modules + " cannot load";
    case Of::modules_from_ptx:
      return modules + " compiled from PTX";
    case Of::modules_from_spirv:
      return modules + " compiled from SPIR-V";
    case Of::modules_relinked:
      return modules + " relinked";
    case Of::modules_set_aside:
      return "apart from " + counted(share.count, "narrow module");
    case Of::files_that_fail:
      return fmt::format("gaps in {} of {} files", share.count, share.total);
    case Of::files_with_jit:
      return fmt::format("JIT for {} of {} files", share.count, share.total);
  }
  return "";
}

std::string words_for(const compat::OldRuntime& runtime) {
  return fmt::format("it links the HIP runtime of ROCm {}, which cannot read its {}", runtime.major,
                     describe(runtime.need));
}

std::string words_for(const compat::OtherCpu& cpu) {
  return fmt::format("the host is {}; this is {}", cpu.of_gpu, cpu.of_file);
}

std::string words_for(const compat::NeedsForwardDriver& driver) {
  return fmt::format("it takes the image's own driver {}, which only data-centre GPUs can use",
                     driver.version);
}

std::string words_for(const compat::CodeElsewhere& code) {
  return fmt::format("its GPU code is in {}, which it requires", code.package);
}

std::string words_for(const compat::CompilerFit& fit) {
  constexpr std::array kEndings = {"knows this GPU, and compiles its kernels at run time",
                                   "is too old for this GPU", "no longer compiles for this GPU"};
  return fmt::format("its {} {} {}", name_of(fit.compiler.kind), fit.compiler.release.text(),
                     kEndings.at(static_cast<std::size_t>(fit.kind)));
}

std::string words_for(const compat::LoadFailure& failure) {
  using Kind = compat::LoadFailure::Kind;
  const auto& [kind, library, package, wanted, present] = failure;
  const std::string whose = package.empty() ? library : package;
  std::string_view pin = wanted;
  switch (kind) {
    case Kind::system_too_old:
      return fmt::format(
          "needs {}, and {}", wanted,
          present.empty() ? library + " is older" : fmt::format("{} ends at {}", library, present));
    case Kind::shadowed:
      return fmt::format("an older {} is found first, in {}{}", library, present,
                         wanted.empty() ? "" : " on " + wanted);
    case Kind::overwritten:
      return fmt::format("{} was overwritten{}", library, present.empty() ? "" : " by " + present);
    case Kind::deleted:
      return fmt::format("{} is gone from {}", library, package);
    case Kind::not_installed:
      return fmt::format("needs {} of {}, which is not installed", library, package);
    case Kind::cpu_build:
      return fmt::format("needs {}, and {} {} is a build for the CPU", library, package, present);
    case Kind::string_abi:
      return "built with the other C++ string ABI than " + whose;
    case Kind::other_release:
      if (!contains(pin, ",") && strip_prefix(pin, "=="))
        return fmt::format("built for {} {}, and {} is installed", package, pin, present);
      return fmt::format("needs {}{}, and {} is installed", package, wanted, present);
    case Kind::other_build:
      return fmt::format("built for another {} than {}", package, present);
    case Kind::other_major:
      if (wanted.empty()) return fmt::format("needs {}, and {} is installed", library, present);
      return fmt::format("needs {0} {1} ({2}), and {0} {3} is installed", wanted,
                         numbered_name(library).major, library, numbered_name(present).major);
    case Kind::other_cuda:
      return fmt::format("built for CUDA {}, and refuses a {} for CUDA {}", wanted, package,
                         present);
    case Kind::missing:
      return library + " is missing";
    case Kind::undefined:
      return library.empty() ? "needs a symbol that nothing it links has"
                             : fmt::format("built for another {}", library);
    case Kind::off_path:
      return fmt::format("{} is installed, but where the loader does not look", library);
    case Kind::by_hand:
      return fmt::format("{} is not on the search path, so Python code must load it first",
                         library);
  }
  return "";
}

std::string words_for(amd::DataLibrary library) {
  return fmt::format("{} has no kernels for this GPU", name_of(library));
}

std::string words_for(const compat::Obstacle& obstacle) {
  return describe(obstacle);
}

std::string words_for(const compat::Need& need) {
  return describe(need);
}

std::string words_for(const PythonUse& use) {
  constexpr std::array kWays = {
      "",        "only within a function",          "only under an if", "only under a try",
      "plainly", "whenever the package is imported"};
  return fmt::format("{} {} ({})", use.by_name ? "loaded by name" : "imported",
                     kWays.at(static_cast<std::size_t>(use.kind)), use.place);
}

}  // namespace

std::string describe(const compat::Obstacle& obstacle) {
  using Kind = compat::Obstacle::Kind;
  const std::string& subject = obstacle.subject;
  switch (obstacle.kind) {
    case Kind::none:
      return "";
    case Kind::disputed:
      return subject;
    case Kind::not_understood:
      return "it holds " + subject;
    case Kind::slimmed_away:
      return "slimming removed the code for this GPU";
    case Kind::without_kernels:
      return "the image that fits has no kernels";
    case Kind::empty_fatbin:
      return "the container holds no image";
    case Kind::lto_only:
      return "the driver does not load LTO-IR, which must be linked first";
    case Kind::lto_before_link:
      return "it is LTO-IR, which becomes code only when linked";
    case Kind::link_skipped_it:
      return fmt::format("the device link for {} found no code in these sources", subject);
    case Kind::link_may_have_skipped_it:
      return fmt::format(
          "whether the device link for {} took this module depends on the version of nvlink; "
          "--verify looks",
          subject);
    case Kind::link_unknown:
      return "the file has several device links, and does not show which one this module went into";
    case Kind::relink_lacks_symbol:
      return fmt::format(
          "the driver cannot relink this -rdc code, since {} has no image for the GPU", subject);
    case Kind::relink_inputs_elsewhere:
      return "the driver may relink it from -rdc objects that are not in this file";
    case Kind::bitcode:
      return "it is LLVM bitcode, which becomes code only when linked";
    case Kind::bundle_v1:
      return "HIP runtimes misread compressed bundles of version 1, and can crash";
    case Kind::bundle_v3_on_rocm6:
      return "it links the HIP runtime of ROCm 6, and 6.3 cannot read compressed bundles of "
             "version 3";
    case Kind::code_object_v2:
      return "code object version 2 does not load through recent HIP runtimes";
    case Kind::generic_target_unknown:
      return "no table says which generic target serves this chip";
    case Kind::other_mode:
      return fmt::format("the GPU runs as {}, and the code is for {}", obstacle.gpu_mode, subject);
    case Kind::mode_unknown:
      return "it depends on the GPU's sramecc or xnack mode; name it, as in " + subject;
    case Kind::kpack_elsewhere:
      return "its code is in kpack archives that are not in this input";
  }
  return "";
}

std::string describe(const compat::Need& need) {
  using Kind = compat::Need::Kind;
  switch (need.kind) {
    case Kind::none:
      return "";
    case Kind::ptx_isa:
      return "PTX ISA " + need.version.text();
    case Kind::future_ptx_isa:
      return fmt::format("PTX ISA {} is newer than any known driver", need.version.text());
    case Kind::cuda_runtime:
      return fmt::format("built with CUDA {}", need.version.major);
    case Kind::hip_runtime:
      return fmt::format("built with ROCm {}", need.version.major);
    case Kind::rocm_feature:
    case Kind::compressed_bundle:
    case Kind::kpack_search:
      return need.feature;
    case Kind::first_driver:
      return "first driver for this GPU";
    case Kind::first_rocm:
      return "first ROCm known to load for this GPU";
    case Kind::concat_pack:
      return "images packed by --concat";
    case Kind::unknown_gpu:
      return "this GPU is in no table";
    case Kind::zstd:
      return "zstd-compressed images";
  }
  return "";
}

std::string describe(const compat::Cause& cause) {
  return std::visit([](const auto& each) { return words_for(each); }, cause);
}

std::string describe(const compat::RoleEvidence& evidence) {
  using Kind = compat::RoleEvidence::Kind;
  const std::string& subject = evidence.subject;
  switch (evidence.kind) {
    case Kind::none:
      return "nothing shows that it can be done without";
    case Kind::python:
      return words_for(evidence.use);
    case Kind::linked:
      return "linked by " + subject;
    case Kind::linked_by_optional:
      return "linked only by optional files, such as " + subject;
    case Kind::opened:
      return "only opened by name, by " + subject;
    case Kind::not_linked:
      return "nothing links or imports it, and the package imports other GPU code";
    case Kind::specific_targets:
      return "built for a or f targets alone";
    case Kind::target_in_name:
      return "its name has a target";
    case Kind::feature:
      return "needed only for " + subject;
    case Kind::loose_files:
      return "loose files for one target each";
    case Kind::static_archive:
      return "a static archive or an object, beside shared libraries";
    case Kind::tool:
      return "a program in a Python package";
    case Kind::siblings:
      return "one of " + subject;
    case Kind::lacks_library:
      return fmt::format("it links {}, which its package does not require", subject);
    case Kind::stated_intent:
      return "under a policy or --expect no file is excused";
    case Kind::nothing_else_serves:
      return "nothing else in its package serves this GPU";
  }
  return "";
}

std::string reason_of(const compat::Judgement& judgement) {
  std::string reason = describe(judgement.cause);
  if (!judgement.blamed.empty()) {
    const std::size_t others = judgement.blamed.size() - 1;
    reason =
        fmt::format("{}: {}{}", judgement.blamed.front(), reason,
                    others == 0 ? "" : fmt::format(" (and {})", counted(others, "more package")));
  }
  if (!judgement.accepted.empty()) {
    reason += fmt::format("{}apart from the accepted gap in {}", reason.empty() ? "" : ", ",
                          in_words(judgement.accepted, 3));
  }
  if (!judgement.through_driver) return reason;
  return fmt::format("{}{}through the image's own driver {}", reason, reason.empty() ? "" : ", ",
                     judgement.through_driver->text());
}

std::string need_of(const compat::Judgement& judgement) {
  return judgement.minimum ? describe(judgement.minimum->requirement.need) : "";
}

std::string software_text(const std::optional<compat::Minimum>& minimum) {
  using Kind = compat::Release::Kind;
  if (!minimum) return "-";
  const auto& [kind, version] = minimum->release;
  switch (kind) {
    case Kind::unknown:
      return "?";
    case Kind::driver:
      return version;
    case Kind::jetpack:
      return "JetPack " + version;
    case Kind::cuda:
      return "CUDA " + version;
    case Kind::rocm:
      return "ROCm " + version;
  }
  return "";
}

std::string describe_rise(const compat::Minimum& before, const compat::Minimum& after) {
  return fmt::format("The oldest driver rose from {} to {} ({}).", software_text(before),
                     software_text(after), describe(after.requirement.need));
}

}  // namespace gpuship::findings
