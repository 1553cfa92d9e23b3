#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "model/finding.h"
#include "model/inventory.h"
#include "output/page.h"

namespace gpuship::list {

struct ListView {
  bool colour = false;
  bool kernels = false;
  bool modules = false;
  bool all = false;       // cut no list, and shorten no name
  bool filtered = false;  // so that an empty result is put down to the filter
};

void write_list_text(const std::vector<Inventory>& inventories, ListView view, ThreadPool& pool,
                     const Sink& sink);

// One module to a line. Both come in pieces, so that a large listing is never held whole.
void write_list_json(const std::vector<Inventory>& inventories,
                     const std::vector<Finding>& findings, ListView view, ThreadPool& pool,
                     const Sink& sink);

}  // namespace gpuship::list
