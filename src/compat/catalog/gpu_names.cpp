#include "compat/catalog/gpu_names.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "compat/catalog/arch_list.h"
#include "compat/catalog/name_advice.h"
#include "compat/catalog/product_key.h"

namespace gpuship::catalog {
namespace {

// The name in a line of `nvidia-smi -L`, rocminfo or lspci, or in a Kubernetes label.
std::string_view name_in(std::string_view line) {
  line = line.substr(0, line.find("(UUID"));
  for (const std::string_view before : {"=", ": ", "["}) {
    if (const std::size_t at = line.rfind(before); at != std::string_view::npos)
      line.remove_prefix(at + before.size());
  }
  return trim(line.substr(0, line.find(']')));
}

std::optional<Device> find_target(std::string_view typed, const Catalog& catalog) {
  if (const auto sm = parse_capability(typed)) return catalog.device(*sm);
  const auto target = parse_gfx(typed);
  if (!target) return std::nullopt;
  const Chip* chip = catalog.chip(target->chip);
  for (const auto& [name, mode] :
       {std::pair("sramecc", target->sramecc), {"xnack", target->xnack}}) {
    if (chip != nullptr && mode != Feature::any &&
        std::ranges::count(chip->features, std::string(name)) == 0)
      throw CommandError("{} has no {} mode", target->chip, name);
  }
  return catalog.device(*target);
}

// The last row wins, which is the user's.
const Product* with_key(std::string_view key, std::optional<Vendor> vendor,
                        const Catalog& catalog) {
  for (const Product& product : std::views::reverse(catalog.products)) {
    if ((product.name == key || std::ranges::count(product.aliases, key) > 0) &&
        vendor.value_or(product.vendor()) == product.vendor())
      return &product;
  }
  return nullptr;
}

// A GPU that a row of the catalog refers to.
Device referred_to(const std::string& name, const Catalog& catalog) {
  if (const auto target = find_target(name, catalog)) return *target;
  if (const Product* product = with_key(product_key(name), std::nullopt, catalog))
    return catalog.device(*product);
  throw CommandError("the catalog refers to \"{}\", which is no product or target", name);
}

// With each series that people leave out, as in "4090" and "P4000".
std::vector<Device> fitting_key(const std::string& key, std::optional<Vendor> vendor,
                                const Catalog& catalog) {
  if (key.empty()) return {};
  if (const Product* product = with_key(key, vendor, catalog)) return {catalog.device(*product)};
  std::vector<Device> gpus;
  for (const std::string series :
       {"", "rtx", "gtx", "gt", "geforce", "quadro", "grid", "rx", "pro", "aipro", "radeon"}) {
    // A bare 580 can as well be a GeForce that is older than the tables, or a driver.
    if (series == "rx" && key.size() == 3 && !vendor) continue;
    const std::string longer = series + key;
    if (const Product* product = with_key(longer, vendor, catalog))
      gpus.push_back(catalog.device(*product));
    for (const SharedName& shared : catalog.shared_names) {
      if (shared.name != longer) continue;
      for (const std::string& name : shared.gpus) gpus.push_back(referred_to(name, catalog));
    }
  }
  std::erase_if(gpus, [&](const Device& gpu) { return vendor.value_or(gpu.vendor) != gpu.vendor; });
  return gpus;
}

bool are_alike(const std::vector<Device>& gpus) {
  return std::ranges::all_of(gpus, [&](const Device& gpu) {
    return gpu.sm == gpus.front().sm && gpu.amd == gpus.front().amd &&
           gpu.host == gpus.front().host;
  });
}

std::vector<Device> fitting_model(std::string_view typed, std::optional<Vendor> vendor,
                                  const Catalog& catalog) {
  std::vector<Device> gpus = fitting_key(product_key(typed), vendor, catalog);
  for (const std::string& key : looser_keys(typed)) {
    if (gpus.empty()) gpus = fitting_key(key, vendor, catalog);
  }
  return gpus;
}

// Every product that the name can stand for.
std::vector<Device> fitting_products(std::string_view typed, const Catalog& catalog) {
  const std::optional<Vendor> vendor = vendor_named(typed);
  std::vector<Device> gpus = fitting_model(typed, vendor, catalog);
  if (!gpus.empty() || !contains(typed, "/")) return gpus;
  // Models with one PCI id are printed together: "Radeon RX 6800/6800 XT / 6900 XT".
  for (const std::string_view part : split(typed, "/")) {
    const std::vector<Device> more = fitting_model(part, vendor, catalog);
    if (more.empty()) return {};
    gpus.insert(gpus.end(), more.begin(), more.end());
  }
  return gpus;
}

std::optional<Device> find_instance(std::string_view typed, const Catalog& catalog) {
  const std::string lower = lower_case(typed);
  std::string_view type = lower;
  strip_prefix(type, "ml.");  // SageMaker
  for (const Instance& instance : std::views::reverse(catalog.instances)) {
    if (!matches_glob(instance.pattern, type)) continue;
    Device gpu = referred_to(instance.gpu, catalog);
    if (gpu.host.empty()) gpu.host = instance.host;
    return gpu;
  }
  return std::nullopt;
}

// Without those that no toolkit of their own drivers builds for, so that "kepler" can be served.
std::vector<Device> find_generation(std::string_view typed, const Catalog& catalog) {
  const std::string key = product_key(typed);
  std::vector<Device> gpus;
  for (const Capability& row : catalog.capabilities) {
    if (!row.jetson && row.last_cuda.value_or(row.first_cuda) >= row.first_cuda &&
        product_key(row.generation) == key)
      gpus.push_back(catalog.device(row.sm));
  }
  for (const Chip& row : catalog.chips) {
    if (!row.last_rocm && product_key(row.generation) == key)
      gpus.push_back(catalog.device(Target{.chip = row.target.chip}));
  }
  return gpus;
}

std::vector<Device> find_gpus(std::string_view typed, const Catalog& catalog) {
  const std::string_view name = name_in(typed);
  if (const auto target = find_target(name, catalog)) return {*target};
  // A user's product may look like a label or an instance type.
  if (const Product* product = with_key(product_key(typed), vendor_named(typed), catalog))
    return {catalog.device(*product)};
  if (const auto gpu = find_instance(name, catalog)) return {*gpu};
  const std::vector<Device> products = fitting_products(name, catalog);
  if (products.empty()) return find_generation(name, catalog);
  if (!are_alike(products)) throw CommandError("{}", advice_on_ambiguous(name, products, catalog));
  return {products.front()};
}

[[noreturn]] void refuse(std::string_view typed, const Catalog& catalog) {
  const std::vector<std::string_view> words = split(typed, " \t");
  if (words.size() > 1 && std::ranges::none_of(words, [&](std::string_view word) {
        return fitting_products(word, catalog).empty() && find_gpus(word, catalog).empty();
      })) {
    throw CommandError("\"{}\" names several GPUs; put commas between them: {}", typed,
                       fmt::join(words, ","));
  }
  throw CommandError("{}", advice_on_unknown(typed, catalog));
}

}  // namespace

std::optional<unsigned> parse_capability(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  const bool prefixed =
      strip_prefix(rest, "sm") || strip_prefix(rest, "compute") || strip_prefix(rest, "cc");
  if (prefixed) rest.remove_prefix(std::min(rest.find_first_not_of("_- "), rest.size()));
  for (const char* suffix : {"+ptx", "-real", "-virtual"}) strip_suffix(rest, suffix);
  if (!strip_suffix(rest, "a")) strip_suffix(rest, "f");

  std::optional<std::uint64_t> sm = parse_number(rest);
  const std::optional<Version> dotted = Version::parse(rest);
  if (dotted && rest[rest.size() - 2] == '.') sm = (dotted->major * 10) + dotted->minor;
  // A bare 750 or 980 is a GeForce, not capability 75.0.
  const unsigned largest = prefixed || dotted ? 999 : 299;
  constexpr unsigned kSmallest = 20;
  if (!sm || *sm < kSmallest || *sm > largest || rest.starts_with('0')) return std::nullopt;
  return static_cast<unsigned>(*sm);
}

std::optional<Target> parse_gfx(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view id = lower;
  strip_prefix(id, "amdgcn-amd-amdhsa--");
  auto target = parse_target_id(id);
  std::string_view number = target ? std::string_view(target->chip) : "";
  // The first stepping of gfx1250 is a target of its own.
  strip_suffix(number, "-strict");
  // A decimal major, then one digit each for the minor and the stepping.
  const bool well_formed =
      strip_prefix(number, "gfx") && (number.size() == 3 || (number.size() == 4 && number < "3")) &&
      parse_number(number, 16) && parse_number(number.substr(0, number.size() - 1)) &&
      number.front() != '0' && (number.size() == 4 || number.front() >= '6');
  return well_formed ? target : std::nullopt;
}

const Product* find_product(std::string_view typed, const Catalog& catalog) {
  const std::vector<Device> gpus = fitting_products(typed, catalog);
  if (gpus.empty() || !are_alike(gpus)) return nullptr;
  return with_key(gpus.front().name, gpus.front().vendor, catalog);
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    // Full-width separators come from Chinese and Japanese keyboards.
    const std::string plain = replace_all(replace_all(list, "\uFF1B", ";"), "\uFF0C", ",");
    for (const std::string_view item : split(plain, ",;\r\n")) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
  }
  return items;
}

std::vector<Device> parse_gpus(const std::vector<std::string>& lists, const Catalog& catalog,
                               LocalGpus local) {
  std::vector<Device> devices;
  for (const std::string& typed : split_lists(lists)) {
    const std::vector<Device> found = local != nullptr && lower_case(typed) == "local"
                                          ? local(catalog)
                                          : find_gpus(typed, catalog);
    if (found.empty()) refuse(typed, catalog);
    for (const Device& device : found) {
      auto same = std::ranges::find(devices, device.name, &Device::name);
      if (same == devices.end()) same = devices.insert(same, device);
      if (same->host.empty()) same->host = device.host;  // "h100,p5.48xlarge"
      if (const std::string_view name = name_in(typed); parse_capability(name))
        same->variants.push_back(suffix_of(name));
    }
  }
  // An unset variable in `--gpu "$GPUS"` must not turn a gate into a survey that cannot fail.
  if (devices.empty() && !lists.empty()) throw CommandError("the list of GPUs is empty");
  return devices;
}

}  // namespace gpuship::catalog
