#pragma once

#include <string>
#include <vector>

#include "commands/size/size.h"
#include "slim/report.h"

namespace gpuship::size {

// Runs `slim` on one input of this machine, and writes nothing.
class Rehearsal {
 public:
  Rehearsal(const Inventory& inventory, const Limits& limits, const catalog::Catalog& catalog,
            ThreadPool& pool)
      : inventory_(inventory), limits_(limits), catalog_(catalog), pool_(pool) {}

  // Throws CommandError, as `slim` would.
  slim::Report run(slim::Options cut) const;
  // Puts the real figures in place of its estimates.
  void try_out(Option& option) const;
  // The least costly flags that bring the input under the limit and keep these GPUs.
  Fit fit(std::uint64_t limit, const Report& report, const std::vector<Device>& gpus) const;

 private:
  Attempt attempt(const slim::Options& cut) const { return {cut, run(cut).after}; }
  Attempt with_more_gpus(Attempt best, std::uint64_t limit) const;

  const Inventory& inventory_;
  Limits limits_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
};

// Empty for an input that `slim` does not take.
std::string command_for(const std::string& input, const slim::Options& cut);

}  // namespace gpuship::size
