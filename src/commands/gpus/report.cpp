#include "commands/gpus/report.h"

#include <fmt/format.h>

#include <algorithm>
#include "base/text.h"
#include "compat/min_driver.h"
#include "compat/nvidia.h"
#include "model/inventory.h"
#include "output/json.h"

namespace gpuship::gpus {
namespace {

std::string drivers(const Device& device, const catalog::Catalog& catalog) {
  if (device.first_rocm)
    return "ROCm " + device.first_rocm->text() +
           (device.last_rocm ? " to " + device.last_rocm->text() : "+");
  if (!device.first_cuda) return "not known";
  if (const auto newest = compat::newest_runtime(device, catalog); newest && device.jetson)
    return "to CUDA " + newest->text();
  if (const catalog::JetPack* jetpack = catalog.jetpack_from(device.sm, *device.first_cuda)) {
    return fmt::format("JetPack {}+", jetpack->version.text());
  }
  const catalog::Release* release = catalog.release_from(*device.first_cuda);
  if (release == nullptr) return "not known";
  const unsigned first = release->driver.branch();
  return device.last_driver ? fmt::format("{} to {}", first, *device.last_driver)
                            : fmt::format("{}+", first);
}

// The best-known first, as the tables have them.
std::vector<std::string> product_names(const Device& target, const catalog::Catalog& catalog) {
  std::vector<std::string> names;
  for (const catalog::Product& product : catalog.products) {
    if (product.has_architecture_of(target))
      names.push_back(product.name + (product.host.empty() ? "" : "*"));
  }
  return names;
}

Cells overview(const Device& target, std::string_view note, const catalog::Catalog& catalog) {
  // What is left of one line beside the other columns and the count.
  constexpr std::size_t kRoom = 50;
  const std::vector<std::string> names = product_names(target, catalog);
  std::string text;
  std::size_t shown = 0;
  while (shown < names.size() && text.size() + names[shown].size() <= kRoom)
    text += names[shown++] + " ";
  if (shown < names.size()) text += fmt::format("+{} more ", names.size() - shown);
  if (!note.empty()) text += fmt::format("({})", note);
  return {{target.vendor == Vendor::amd ? target.amd.chip : target.name, Style::cyan},
          {target.label},
          {drivers(target, catalog)},
          {std::string(trim(text))}};
}

void write_gpus_text(const catalog::Catalog& catalog, Page& page) {
  std::vector<Cells> rows;
  rows.reserve(catalog.capabilities.size() + catalog.chips.size());
  for (const catalog::Capability& row : catalog.capabilities)
    rows.push_back(overview(catalog.device(row.sm), row.note, catalog));
  for (const catalog::Chip& row : catalog.chips)
    rows.push_back(overview(catalog.device(row.target), "", catalog));
  page.table({{"TARGET"}, {"GENERATION"}, {"DRIVERS"}, {"NAMES FOR --gpu"}}, rows);
  page.blank_line();
  page.paragraph({},
                 "* comes with its own CPU, an Arm unless your catalog says otherwise. `gpuship "
                 "gpus TARGET` lists all of a row. --gpu also takes a target (9.0, sm_90, "
                 "gfx90a:xnack+), a generation (hopper), a cloud instance type (p5.48xlarge), or a "
                 "name as nvidia-smi, rocminfo or a Kubernetes label has it.",
                 2);
}

void write_devices_text(const std::vector<Device>& devices, const catalog::Catalog& catalog,
                        Page& page) {
  std::vector<Cells> rows;
  for (const Device& device : devices) {
    const catalog::Capability* row = catalog.capability(device.sm);
    const catalog::Chip* chip = catalog.chip(device.amd.chip);
    std::string generation = row != nullptr ? row->generation : "not known";
    std::string note = row != nullptr ? row->note : "judged by the general rules";
    if (chip != nullptr) {
      generation = chip->generation;
      note = "judged as " + target_name(ImageKind::amdgpu, device.amd);
    }
    if (contains(device.label, "UNKNOWN(")) generation = device.label;
    if (device.driver) note = fmt::format("driver {} is here. {}", device.driver->text(), note);
    rows.push_back({{device.name, Style::cyan},
                    {device.architecture()},
                    {generation},
                    {device.host.empty() ? "any" : device.host},
                    {drivers(device, catalog)},
                    {note}});
  }
  page.table({{"GPU"}, {"ARCH", Align::right}, {"GENERATION"}, {"HOST"}, {"DRIVERS"}, {""}}, rows);
  for (const Device& device : devices) {
    const std::vector<std::string> names = product_names(device, catalog);
    if (device.is_product() || device.driver || names.empty()) continue;
    page.blank_line();
    page.paragraph({device.name + ": ", Style::cyan}, join(names, " "), 2);
  }
}

void write_text(const Answer& answer, Page& page) {
  if (answer.named.empty()) {
    write_gpus_text(answer.catalog, page);
  } else {
    write_devices_text(answer.named, answer.catalog, page);
  }
}

// Each capability or chip, followed by its products.
std::vector<Device> all_devices(const catalog::Catalog& catalog) {
  std::vector<Device> devices;
  devices.reserve(catalog.capabilities.size() + catalog.products.size());
  for (const catalog::Capability& row : catalog.capabilities)
    devices.push_back(catalog.device(row.sm));
  for (const catalog::Chip& row : catalog.chips)
    devices.push_back(catalog.device(Target{.chip = row.target.chip}));
  for (const catalog::Product& product : catalog.products)
    devices.push_back(catalog.device(product));
  std::ranges::stable_sort(devices, {}, [](const Device& device) {
    return std::tuple(device.vendor, device.sm, device.amd.chip.size(), device.amd.chip);
  });
  return devices;
}

Json gpu_json(const Device& device, const catalog::Catalog& catalog) {
  const catalog::Capability* row = catalog.capability(device.sm);
  const auto product = std::ranges::find(catalog.products, device.name, &catalog::Product::name);
  const bool named = product != catalog.products.end();
  Json sources = Json::array();
  if (named && !product->source.empty()) sources.push_back(product->source);
  if (row != nullptr && !row->source.empty()) sources.push_back(row->source);
  std::string generation = row != nullptr ? row->generation : "";
  if (const catalog::Chip* chip = catalog.chip(device.amd.chip)) {
    generation = chip->generation;
    sources.push_back(chip->source);
  }
  const catalog::JetPack* jetpack =
      row != nullptr ? catalog.jetpack_from(device.sm, row->first_cuda) : nullptr;
  return {
      {"name", device.name},
      {"label", named ? device.label : device.name},
      {"aliases", named ? Json(product->aliases) : Json::array()},
      {"vendor", name_of(device.vendor)},
      {"architecture", device.architecture()},
      {"target", target_name(device.vendor == Vendor::amd ? ImageKind::amdgpu : ImageKind::cubin,
                             device.vendor == Vendor::amd ? device.amd : Target{device.sm})},
      {"generation", filled_or_null(generation)},
      {"min_rocm", text_or_null(device.first_rocm)},
      {"host", filled_or_null(device.host)},
      {"min_driver", device.first_cuda ? text_or_null(compat::oldest_driver(
                                             compat::gpu_requirement(device), catalog))
                                       : Json()},
      {"min_jetpack", jetpack != nullptr ? Json(jetpack->version.text()) : Json()},
      {"last_driver", device.last_driver ? Json(std::to_string(*device.last_driver)) : Json()},
      {"note", row != nullptr ? filled_or_null(row->note) : Json()},
      {"sources", sources}};
}

std::string json(const Answer& answer) {
  Json gpus = Json::array();
  for (const Device& device : answer.named.empty() ? all_devices(answer.catalog) : answer.named)
    gpus.push_back(gpu_json(device, answer.catalog));
  return document({{"gpus", gpus}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::gpus
