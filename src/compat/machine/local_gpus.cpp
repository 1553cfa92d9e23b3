#include "compat/machine/local_gpus.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "compat/catalog/gpu_names.h"
#include "compat/machine/nvidia_cards.h"

namespace gpuship::machine {
namespace {

// Kepler is 2, Blackwell 10 and Rubin 13. The numbers between them are for other kinds of device.
bool is_known_architecture(unsigned number) {
  return (number >= 2 && number <= 10) || number == 13;
}

// A newer one is how forward compatibility is set up.
std::string false_libcuda(const DriverVersion& driver) {
  const std::string library_path = environment_variable("LD_LIBRARY_PATH").value_or("");
  for (const std::string_view folder : split(library_path, ":;")) {
    const std::string path = std::string(folder) + "/libcuda.so.1";
    if (!is_file(path)) continue;
    const std::string real = real_path(path);
    std::string_view number = base_name(real);
    const auto version = strip_prefix(number, "libcuda.so.") &&
                                 std::ranges::count(number, '.') > 0 && !number.starts_with("1.")
                             ? DriverVersion::parse(number)
                             : std::nullopt;
    return contains(real, "/stubs/") || (version && !version->satisfies(driver)) ? path : "";
  }
  return {};
}

Device describe(const NvidiaCard& card, const catalog::Catalog& catalog) {
  Device device = catalog.device(card.sm);
  // The name only decorates: the capability is what the driver goes by.
  const catalog::Product* product = catalog::find_product(card.name, catalog);
  if (product != nullptr && product->sm == card.sm) device = catalog.device(*product);
  if (card.architecture && !is_known_architecture(*card.architecture)) {
    device.label = fmt::format("{}UNKNOWN({})", device.is_product() ? device.label + " " : "",
                               *card.architecture);
  }
  device.driver = DriverVersion::parse(card.driver);
  if (device.driver) device.false_libcuda = false_libcuda(*device.driver);
  // A forward-compatibility package puts a newer libcuda on an older kernel driver.
  const catalog::Release* release = card.cuda ? catalog.release_from(*card.cuda) : nullptr;
  if (release != nullptr && release->cuda == card.cuda &&
      (!device.driver || release->driver.branch() > device.driver->branch()))
    device.driver = release->driver;
  return device;
}

std::optional<Device> describe_kfd_node(const std::string& text, const catalog::Catalog& catalog) {
  constexpr std::uint64_t kSrameccOn = 0x04000000;
  std::map<std::string_view, std::uint64_t> properties;
  for (const std::string_view line : split(text, "\r\n")) {
    const std::vector<std::string_view> words = split(line, " \t");
    if (words.size() == 2) properties[words[0]] = parse_number(words[1]).value_or(0);
  }
  const std::uint64_t version = properties["gfx_target_version"];
  if (version == 0 && properties["simd_count"] > 0)
    throw CommandError("the kernel is too old to name this machine's AMD GPU; name it with --gpu");
  if (version == 0) return std::nullopt;  // a CPU
  const Target target{
      .chip = fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100)};
  Device device = catalog.device(target);
  const catalog::Chip* chip = catalog.chip(target.chip);
  if (chip == nullptr) return device;
  if (std::ranges::count(chip->features, "sramecc") > 0 && properties.contains("capability"))
    device.amd.sramecc = (properties["capability"] & kSrameccOn) != 0 ? Feature::on : Feature::off;
  const std::optional<std::string> xnack = environment_variable("HSA_XNACK");
  if (std::ranges::count(chip->features, "xnack") > 0 && xnack)
    device.amd.xnack = *xnack == "1" ? Feature::on : Feature::off;
  return device;
}

// AMD's packages write it, as in "6.4.1-83".
std::optional<Version> installed_rocm() {
  const auto text =
      read_system_file(environment_variable("ROCM_PATH").value_or("/opt/rocm") + "/.info/version");
  const std::vector<std::string_view> parts = split(text ? trim(*text) : "", ".-");
  if (parts.size() < 2) return std::nullopt;
  return Version::parse(fmt::format("{}.{}", parts[0], parts[1]));
}

}  // namespace

std::vector<Device> local_gpus(const catalog::Catalog& catalog) {
  std::vector<Device> devices;
  const auto add = [&](Device device) {
    device.host = own_cpu();
    device.local = true;
    if (device.vendor == Vendor::amd) device.rocm = installed_rocm();
    if (std::ranges::count(devices, device.name, &Device::name) == 0)
      devices.push_back(std::move(device));
  };
  std::vector<std::string> failures;
  for (const NvidiaCard& card : nvidia_cards(failures)) add(describe(card, catalog));
  const std::string nodes =
      environment_variable("GPUSHIP_KFD_NODES").value_or("/sys/class/kfd/kfd/topology/nodes");
  for (const std::string& node : list_names(nodes, false)) {
    // A container cannot read the nodes of GPUs that it was not given.
    const auto device =
        describe_kfd_node(read_system_file(node + "/properties").value_or(""), catalog);
    if (device) add(*device);
  }
  if (devices.empty()) {
    failures.push_back(kOnWindows ? "AMD's GPUs are not looked for on Windows"
                                  : nodes + " has no AMD GPU");
    throw CommandError("no local GPU was found: {}. Name the GPUs instead, as in --gpu h100",
                       in_words(failures));
  }
  return devices;
}

}  // namespace gpuship::machine
