#pragma once

#include "commands/size/size.h"
#include "output/json.h"
#include "output/page.h"

// The parts of the report that say what could be cut.
namespace gpuship::size {

std::string amount(std::uint64_t bytes, bool estimated);

Table spares_table(const Report& report, bool all);
Table options_table(const Report& report, bool all);
Table commands_table(const Report& report, bool all);
// Each on one line, to be copied.
void write_commands(const Report& report, bool all, Page& page);
void write_fit(const Fit& fit, bool has_gpus, Page& page);

Json spares_json(const Report& report);
Json options_json(const Report& report);
Json fit_json(const Report& report);

}  // namespace gpuship::size
