#pragma once

#include <nlohmann/json.hpp>

#include "compat/judgement.h"
#include "model/finding.h"

// Shared by the JSON writers, whose documents docs/schema.json describes.
namespace gpuship {

using Json = nlohmann::ordered_json;

inline constexpr int kSchema = 1;

// Each string is without credentials, and with U+FFFD for what is not UTF-8.
std::string dump(Json value, int indent = -1);
// The same for what holds only our own words and symbols, which must stay as they are.
inline std::string dump_as_it_is(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json text_or_null(const auto& version) {
  return version ? Json(version->text()) : Json();
}
Json number_or_null(const auto& number) {
  return number ? Json(*number) : Json();
}
inline Json filled_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// With the schema's number in front.
std::string document(const Json& members);

Json findings_json(const std::vector<Finding>& findings);
Json judgement_json(const compat::Judgement& judgement);

}  // namespace gpuship
