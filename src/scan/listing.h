#pragma once

#include <memory>

#include "base/bytes.h"
#include "model/inventory.h"

// An inventory that `list --json` saved.
namespace gpuship::scan {

// By its content: a file that starts as a JSON object.
bool is_listing(Bytes file);

// Of its `files`, those without GPU code are one entry. Throws InputError.
Inventory load_listing(Bytes file, const std::shared_ptr<NamePool>& names);

}  // namespace gpuship::scan
