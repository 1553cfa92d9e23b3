// What NVIDIA's container toolkit makes of an image on one GPU and host driver.
//
// Before a container starts, the toolkit holds the image's NVIDIA_REQUIRE_* variables against the
// host, so an image can refuse a driver on which all its binaries would load. It may also put a
// newer libcuda from the image in front of the host's, which works only on data-centre GPUs.
#include "compat/container_image.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "compat/nvidia.h"

namespace gpuship::compat {
namespace {

enum class Holds : std::uint8_t { no, maybe, yes };

constexpr unsigned kNewest = 9999;

// What the conditions of a requirement are held against.
struct Host {
  // The least and the most that the driver may support.
  DottedVersion cuda;
  DottedVersion cuda_at_most;
  DottedVersion driver;
  DottedVersion arch;
  std::optional<std::string> brand;
};

Host host_of(const Device& gpu, const DriverVersion& driver, const catalog::Catalog& catalog) {
  Host host{.arch = DottedVersion({gpu.sm / 10, gpu.sm % 10})};
  // A bare branch stands for its newest release.
  const bool bare = !contains(driver.text(), ".");
  host.driver = bare ? DottedVersion({driver.branch(), kNewest})
                     : DottedVersion::parse(driver.text()).value_or(DottedVersion());
  for (const catalog::Release& release : catalog.releases) {
    if (driver_meets(driver.whole_branch(), {release.cuda}, gpu, catalog) == true)
      host.cuda = DottedVersion({release.cuda.major, release.cuda.minor});
  }
  host.cuda_at_most = driver.branch() > catalog.releases.back().driver.branch()
                          ? DottedVersion({kNewest})
                          : host.cuda;
  if (driver.branch() < catalog.releases.front().driver.branch())
    host.cuda_at_most = DottedVersion({catalog.releases.front().cuda.major - 1, kNewest});
  return host;
}

bool compares(std::weak_ordering order, std::string_view sign) {
  if (sign == "!=") return std::is_neq(order);
  return (contains(sign, "=") && std::is_eq(order)) || (contains(sign, "<") && std::is_lt(order)) ||
         (contains(sign, ">") && std::is_gt(order));
}

Holds holds_if(bool condition) {
  return condition ? Holds::yes : Holds::no;
}

// "cuda>=12.8", "brand=tesla".
Holds condition_holds(std::string_view condition, const Host& host) {
  constexpr std::string_view kSigns = "<>=!";
  const std::size_t start = std::min(condition.find_first_of(kSigns), condition.size());
  const std::size_t end = std::min(condition.find_first_not_of(kSigns, start), condition.size());
  const std::string key = lower_case(condition.substr(0, start));
  const std::string_view sign = condition.substr(start, end - start);
  const std::string value = lower_case(condition.substr(end));
  if (key == "brand")
    return host.brand ? holds_if(compares(*host.brand <=> value, sign)) : Holds::maybe;
  const auto version = DottedVersion::parse(value);
  if (!version) return Holds::maybe;
  if (key == "driver") return holds_if(compares(host.driver <=> *version, sign));
  if (key == "arch") return holds_if(compares(host.arch <=> *version, sign));
  const bool least = compares(host.cuda <=> *version, sign);
  return key == "cuda" && least == compares(host.cuda_at_most <=> *version, sign) ? holds_if(least)
                                                                                  : Holds::maybe;
}

// A space means "or", and a comma "and", which binds tighter.
Holds requirement_holds(std::string_view requirement, const Host& host) {
  Holds any = Holds::no;
  for (const std::string_view alternative : split(requirement, " ")) {
    Holds all = Holds::yes;
    for (const std::string_view condition : split(alternative, ","))
      all = std::min(all, condition_holds(condition, host));
    any = std::max(any, all);
  }
  return any;
}

Holds holds_for_each_brand(std::string_view requirement, Host host, const Device& gpu) {
  std::optional<Holds> agreed;
  for (const std::string& brand : gpu.brands) {
    host.brand = brand;
    const Holds holds = requirement_holds(requirement, host);
    agreed = agreed.value_or(holds) == holds ? holds : Holds::maybe;
  }
  return agreed ? *agreed : requirement_holds(requirement, host);
}

// Whether the image is for that GPU's CPU, and whether NVIDIA's toolkit has any say.
bool concerns(const ImageDemands& image, const Device& gpu) {
  return gpu.vendor == Vendor::nvidia &&
         (gpu.host.empty() || image.host.empty() || gpu.host == image.host);
}

Holds lets_start(const ImageDemands& image, const Device& gpu, const DriverVersion& driver,
                 const catalog::Catalog& catalog) {
  const Host host = host_of(gpu, driver, catalog);
  Holds all = Holds::yes;
  for (const std::string& requirement : image.requirements)
    all = std::min(all, holds_for_each_brand(requirement, host, gpu));
  return all;
}

bool uses_forward_driver(const ImageDemands& image, const DriverVersion& driver) {
  if (!image.forward_driver) return false;
  const auto& [version, branches] = *image.forward_driver;
  if (branches.empty()) return version.branch() > driver.branch();
  return std::ranges::count(branches, driver.branch()) > 0 && !driver.satisfies(version);
}

}  // namespace

std::vector<ImageProblem> find_image_problems(const Images& images, const Device& gpu,
                                              const DriverVersion& driver,
                                              const catalog::Catalog& catalog) {
  using Kind = ImageProblem::Kind;
  std::vector<ImageProblem> problems;
  for (const ImageDemands& image : images) {
    if (!concerns(image, gpu)) continue;
    if (const Holds starts = lets_start(image, gpu, driver, catalog); starts != Holds::yes) {
      const Host host = host_of(gpu, driver, catalog);
      const std::string& unmet = *std::ranges::find(
          image.requirements, starts,
          [&](const std::string& each) { return holds_for_each_brand(each, host, gpu); });
      problems.push_back({starts == Holds::no ? Kind::refuses : Kind::may_refuse, &image,
                          driver.text(), split(unmet, " ").front()});
    } else if (gpu.takes_forward_driver == false && uses_forward_driver(image, driver)) {
      problems.push_back({Kind::forward_driver_fails, &image, driver.text()});
    }
  }
  return problems;
}

std::optional<DriverVersion> driver_asked_for(const ImageDemands& image, const Device& gpu,
                                              const catalog::Catalog& catalog) {
  const Device unbranded{.sm = gpu.sm};
  std::optional<DriverVersion> oldest;
  for (const catalog::Release& release : std::views::reverse(catalog.releases)) {
    if (lets_start(image, unbranded, release.driver.whole_branch(), catalog) != Holds::yes)
      return oldest;
    oldest = release.driver.whole_branch();
  }
  return std::nullopt;
}

std::optional<DriverVersion> driver_asked_for(const Images& images, const Device& gpu,
                                              const catalog::Catalog& catalog) {
  std::optional<DriverVersion> newest;
  for (const ImageDemands& image : images) {
    if (!concerns(image, gpu)) continue;
    const auto asked = driver_asked_for(image, gpu, catalog);
    if (asked && !(newest && newest->satisfies(*asked))) newest = asked;
  }
  return newest;
}

std::optional<DriverVersion> forward_driver_for(std::string_view path, const Images& images,
                                                const Device& gpu,
                                                const std::optional<DriverVersion>& host_driver,
                                                const catalog::Catalog& catalog) {
  const auto image = std::ranges::find_if(images, [&](const ImageDemands& each) {
    return concerns(each, gpu) && path.starts_with(each.root);
  });
  if (image == images.end()) return std::nullopt;
  const std::optional<ForwardDriver>& forward = image->forward_driver;
  // The host's kernel module must still know the GPU.
  if (!forward || !host_driver || gpu.takes_forward_driver == false ||
      !uses_forward_driver(*image, *host_driver) ||
      driver_meets(*host_driver, gpu_requirement(gpu), gpu, catalog) != true)
    return std::nullopt;
  return forward->version;
}

}  // namespace gpuship::compat
