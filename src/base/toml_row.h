#pragma once

#include <toml++/toml.h>

#include <optional>
#include <string>
#include <vector>

// Strict reading of TOML tables. Each fault is an InputError that starts with its line.
namespace gpuship::toml_row {

toml::table parse_toml(std::string_view saved);

[[noreturn]] void fail(const toml::node& node, std::string_view cause);
void refuse_unknown_keys(const toml::table& table, const std::vector<std::string>& known);

std::string as_text(const toml::node& node);
bool as_flag(const toml::node& node);

// `text` as a TOML string.
std::string toml_string(std::string_view text);

class Row {
 public:
  Row(const toml::table& table, const std::vector<std::string>& keys) : table_(table) {
    refuse_unknown_keys(table, keys);
  }

  auto required(std::string_view key, const auto& convert) const {
    const toml::node* node = table_.get(key);
    if (node == nullptr) fail(table_, "this entry needs " + toml_string(key));
    return convert(*node);
  }

  auto optional(std::string_view key, const auto& convert) const {
    const toml::node* node = table_.get(key);
    return node == nullptr ? std::nullopt : std::optional(convert(*node));
  }

  // One value stands for a list of one.
  auto list(std::string_view key, auto convert) const {
    std::vector<decltype(convert(table_))> values;
    const toml::node* node = table_.get(key);
    if (node != nullptr && !node->is_array()) values.push_back(convert(*node));
    if (node != nullptr && node->is_array()) {
      for (const toml::node& item : *node->as_array()) values.push_back(convert(item));
    }
    return values;
  }

  std::string text(std::string_view key) const { return optional(key, as_text).value_or(""); }

 private:
  const toml::table& table_;
};

}  // namespace gpuship::toml_row
