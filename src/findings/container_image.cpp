#include "findings/container_image.h"

#include <fmt/format.h>

namespace gpuship::findings {

Finding describe_image_problem(const compat::ImageProblem& problem, const Devices& gpus,
                               const catalog::Catalog& catalog) {
  using Kind = compat::ImageProblem::Kind;
  const auto& [kind, image, driver, condition] = problem;
  const std::string path = image->root.substr(0, image->root.size() - 1);
  if (kind == Kind::forward_driver_fails) {
    Finding finding = make_finding(
        FindingCode::bundled_driver, path,
        fmt::format(
            "On driver {}, NVIDIA's container toolkit puts the image's own libcuda first, and "
            "that works only on data-centre GPUs.",
            driver),
        gpus, catalog);
    finding.users_see =
        R"(CUDA error 804, "forward compatibility was attempted on non supported HW")";
    finding.fix = "Remove /usr/local/cuda/compat from the image, or require a driver as new as it.";
    return finding;
  }
  Finding finding = make_finding(
      FindingCode::image_requirement, path,
      kind == Kind::refuses
          ? fmt::format("The image requires {}, so no container starts on driver {}.", condition,
                        driver)
          : fmt::format("The image requires {}. Whether a container starts on driver {} depends "
                        "on its other conditions, such as the GPU's brand.",
                        condition, driver),
      gpus, catalog);
  finding.users_see = fmt::format(R"("unsatisfied condition: {}")", condition);
  finding.demand.driver = compat::driver_asked_for(*image, *gpus.front(), catalog);
  if (finding.demand.driver)
    finding.fix = fmt::format("Require driver {}. {}", finding.demand.driver->text(), finding.fix);
  return kind == Kind::refuses ? finding : as_warning(std::move(finding));
}

}  // namespace gpuship::findings
