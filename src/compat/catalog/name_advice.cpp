#include "compat/catalog/name_advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "compat/catalog/product_key.h"

namespace gpuship::catalog {
namespace {

constexpr std::size_t kMostChoices = 12;

std::string choices(std::vector<Device> gpus, const Catalog& catalog) {
  std::ranges::stable_sort(gpus, {}, [](const Device& gpu) {
    return std::tuple(gpu.vendor, gpu.sm, gpu.amd.chip.size(), gpu.amd.chip);
  });
  std::vector<std::string> items;
  for (const Device& gpu : gpus) {
    std::vector<std::string> facts;
    if (const Capability* row = catalog.capability(gpu.sm)) facts.push_back(row->generation);
    if (const Chip* row = catalog.chip(gpu.amd.chip)) facts.push_back(row->generation);
    if (gpu.name != gpu.architecture()) facts.push_back(gpu.architecture());
    add_once(items, facts.empty() ? gpu.name : fmt::format("{} ({})", gpu.name, join(facts, ", ")));
  }
  return in_words(items);
}

// Whether `key` is the first words of the label, as "RX 7900" is of "RX 7900 XT".
bool begins(std::string_view label, std::string_view key) {
  for (const char* series : {"GTX ", "RTX ", "RX "}) {
    if (!key.starts_with(product_key(series))) strip_prefix(label, series);
  }
  for (std::size_t end = 0; end < label.size(); ++end) {
    if (label[end] == ' ' && product_key(label.substr(0, end)) == key) return true;
  }
  return false;
}

// One slip in the letters before the model, as in "rxt4090" or "hoper". The letter beside the
// number belongs to the model, and so does the end of a name without one, such as "titanxp".
bool is_misspelling(std::string_view typed, std::string_view name) {
  const auto letters = [](std::string_view text) {
    return text.substr(0, text.find_first_of("0123456789"));
  };
  const std::string_view ours = letters(typed);
  const std::string_view theirs = letters(name);
  constexpr std::size_t kShortest = 3;
  if (std::min(ours.size(), theirs.size()) < kShortest || ours.size() > theirs.size() + 1 ||
      typed.substr(ours.size()) != name.substr(theirs.size()) || edit_distance(ours, theirs) != 1)
    return false;
  const std::size_t kept = theirs.size() == name.size() ? 2 : 1;
  return std::ranges::is_permutation(ours, theirs) ||
         ours.ends_with(theirs.substr(theirs.size() - kept));
}

// "h10O".
std::string with_zeros(std::string key) {
  for (std::size_t index = 1; index < key.size(); ++index) {
    if (key[index] == 'o' && is_digit(key[index - 1])) key[index] = '0';
  }
  return key;
}

std::vector<std::string> known_names(std::optional<Vendor> vendor, const Catalog& catalog) {
  std::vector<std::string> names;
  for (const Product& product : catalog.products) {
    if (vendor.value_or(product.vendor()) != product.vendor()) continue;
    names.push_back(product.name);
    names.insert(names.end(), product.aliases.begin(), product.aliases.end());
  }
  for (const Capability& row : catalog.capabilities) add_once(names, product_key(row.generation));
  for (const Chip& row : catalog.chips) names.push_back(row.target.chip);
  return names;
}

}  // namespace

std::string advice_on_ambiguous(std::string_view typed, const std::vector<Device>& gpus,
                                const Catalog& catalog) {
  return fmt::format(
      "\"{}\" fits several GPUs: {}. Write the one that you mean; `gpuship gpus local` on its "
      "machine shows which",
      typed, choices(gpus, catalog));
}

std::string advice_on_unknown(std::string_view typed, const Catalog& catalog) {
  const std::string key = looser_keys(typed).front();
  const std::optional<Vendor> vendor = vendor_named(typed);
  if (key.empty() && vendor == Vendor::amd) {
    return fmt::format(
        "unknown GPU \"{}\": it names no model. Write the target that rocminfo prints as Name, "
        "such as gfx1103",
        typed);
  }
  std::vector<Device> longer;
  for (const Product& product : catalog.products) {
    if (!key.empty() && vendor.value_or(product.vendor()) == product.vendor() &&
        begins(product.label, key))
      longer.push_back(catalog.device(product));
  }
  if (!longer.empty() && longer.size() <= kMostChoices) {
    return fmt::format("unknown GPU \"{}\": it is only the start of {}", typed,
                       choices(longer, catalog));
  }
  std::vector<std::string> close = known_names(vendor, catalog);
  std::erase_if(close, [&, zeros = with_zeros(key)](const std::string& name) {
    return name != zeros && !is_misspelling(key, name);
  });
  return fmt::format(
      "unknown GPU \"{}\"{} `gpuship gpus` lists the names, and a target such as 9.0 or gfx942 "
      "works too",
      typed, close.size() == 1 ? fmt::format("; did you mean {}?", close.front()) : ".");
}

}  // namespace gpuship::catalog
