#pragma once

#include "base/work.h"
#include "formats/object/program.h"
#include "model/inventory.h"
#include "scan/scan.h"

namespace gpuship::scan {

// Fills in the binary from a host file: both vendors' modules, in file order and with their roles.
void read_host_file(const object::Program& program, const Work& work, Binary& binary,
                    const Options& options = {});

// As file offsets: the pointer in a wrapper that a runtime is handed, and the container it leads
// to.
struct WrapperPointer {
  std::uint64_t field = 0;
  std::uint64_t container = 0;
};
std::vector<WrapperPointer> wrapper_pointers(const object::Program& program);

// The compiler for GPU code that the file calls, holds or is, if any. One that it holds is looked
// for only with `search_data`.
std::optional<std::string_view> run_time_compiler(const object::Program& program,
                                                  std::string_view path, bool search_data);

}  // namespace gpuship::scan
