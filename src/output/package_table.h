#pragma once

#include "findings/report.h"
#include "output/page.h"

namespace gpuship {

// A row for each package and verdict, worst first. Without `all`, those that there is nothing to
// say of share rows. It has none for an input that is one package file.
Table package_table(const findings::Report& report, bool all);

}  // namespace gpuship
