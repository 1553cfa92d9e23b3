#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/inventory.h"

// From a product name as some tool prints it to the keys that the tables have.
namespace gpuship::catalog {

// Without brand, memory size, form factor, spaces or capitals: "NVIDIA H100 80GB HBM3" gives
// "h100". It is the product's name in reports and policies, so what it drops must not change.
std::string product_key(std::string_view text);

// Keys to try in turn where that one is in no table. They also lack what tells of a board, a vGPU
// profile or a share. Only known words are dropped, since another may mean another chip.
std::vector<std::string> looser_keys(std::string_view text);

// Both vendors have an 840M, and only the brand tells them apart.
std::optional<Vendor> vendor_named(std::string_view text);

}  // namespace gpuship::catalog
