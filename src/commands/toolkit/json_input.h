#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_text.h"
#include "base/text.h"

// Strict reading of manifests and lock files. All throw InputError.
namespace gpuship::toolkit {

using Json = nlohmann::ordered_json;

inline const Json& member_at(const Json& object, const std::string& key) {
  if (!object.is_object() || !object.contains(key)) throw InputError("\"{}\" is missing", key);
  return object[key];
}

inline std::string text_at(const Json& object, const std::string& key) {
  const Json& value = member_at(object, key);
  if (!value.is_string()) throw InputError("\"{}\" is no text", key);
  return std::string(trim(value.get<std::string>()));
}

// NVIDIA writes sizes as text.
inline std::uint64_t number_at(const Json& object, const std::string& key) {
  const Json& value = member_at(object, key);
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  const auto number = value.is_string() ? parse_number(text_at(object, key)) : std::nullopt;
  if (!number) throw InputError("\"{}\" is no whole number", key);
  return *number;
}

inline std::vector<std::string> texts_at(const Json& object, const std::string& key) {
  const Json& list = member_at(object, key);
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string))
    throw InputError("\"{}\" is no list of texts", key);
  return list.get<std::vector<std::string>>();
}

}  // namespace gpuship::toolkit
