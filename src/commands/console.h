#pragma once

#include <string_view>
#include <vector>

#include "commands/command.h"
#include "scan/scan.h"

namespace gpuship {

bool output_takes_colour();

// One line on standard error.
void complain(std::string_view message);

// Names each unreadable file on standard error, and says whether there was any.
bool complain_of_unreadable(const std::vector<Inventory>& inventories);

// Throws CommandError if nothing of the input could be read, so that it does not pass for empty.
void refuse_if_unread(const Inventory& inventory);

std::vector<const Inventory*> pointers_to(const std::vector<Inventory>& inventories);

// Shows a progress line if the work takes long and standard error is a terminal.
void with_progress(const std::function<void(Progress&)>& work);
std::vector<Inventory> scan_with_progress(const std::vector<std::string>& inputs,
                                          scan::Options options, ThreadPool& pool);
Inventory scan_together_with_progress(const std::string& name,
                                      const std::vector<std::string>& paths, scan::Options options,
                                      ThreadPool& pool);

}  // namespace gpuship
