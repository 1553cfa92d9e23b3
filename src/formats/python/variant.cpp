#include "formats/python/variant.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "base/unicode.h"

namespace gpuship::python {
namespace {

nlohmann::json variant_document(std::string_view text) {
  nlohmann::json document = parse_json(decode_saved_text(Bytes(text)));
  if (!document.is_object()) throw InputError("it is no JSON object");
  const nlohmann::json schema = document.value("$schema", nlohmann::json(""));
  const std::string address = schema.is_string() ? schema.get<std::string>() : "";
  const std::string version = address.substr(address.rfind('/') + 1);
  if (version.starts_with('v') && !version.starts_with("v0."))
    throw InputError("its schema, {}, is newer than this gpuship", version);
  return document;
}

// As each vendor's provider documents itself.
nlohmann::json provider_of(const std::string& vendor) {
  return {{"requires", {vendor + "-variant-provider"}},
          {"plugin-api", fmt::format("{}_variant_provider.plugin:{}VariantPlugin", vendor,
                                     vendor == "amd" ? "AMD" : "Nvidia")}};
}

}  // namespace

WheelVariant read_variant(std::string_view text) {
  const nlohmann::json variants = variant_document(text).value("variants", nlohmann::json());
  if (!variants.is_object() || variants.size() != 1)
    throw InputError("it must have exactly one entry under \"variants\"");
  WheelVariant variant{variants.begin().key()};
  try {
    using Features = std::map<std::string, std::vector<std::string>>;
    for (auto& [space, features] : variants.front().get<std::map<std::string, Features>>()) {
      for (auto& [feature, values] : features) variant.properties[{space, feature}] = values;
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("its properties are malformed: {}", cause_of(error));
  }
  return variant;
}

std::string write_variant(const WheelVariant& variant, std::string_view old) {
  nlohmann::json document = {{"$schema", "https://variants-schema.wheelnext.dev/v0.2.0.json"},
                             {"providers", nlohmann::json::object()}};
  if (!old.empty()) document = variant_document(old);
  try {
    document["variants"] = {{variant.label, nlohmann::json::object()}};
    for (const auto& [name, listed] : variant.properties) {
      const auto& [space, feature] = name;
      std::vector<std::string> values = listed;
      std::ranges::sort(values);
      document["variants"][variant.label][space][feature] = values;
      nlohmann::json& order = document["default-priorities"]["namespace"];
      if (std::count(order.begin(), order.end(), space) > 0) continue;
      order.push_back(space);
      if (document.contains("providers")) document["providers"][space] = provider_of(space);
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("it is malformed: {}", cause_of(error));
  }
  return document.dump(2) + "\n";
}

}  // namespace gpuship::python
