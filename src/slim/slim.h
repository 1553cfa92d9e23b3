#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/outputs.h"
#include "scan/scan.h"
#include "slim/options.h"
#include "slim/report.h"

namespace gpuship::slim {

struct Request {
  enum class Kind : std::uint8_t { copy, in_place, dry_run };
  Kind kind = Kind::dry_run;
  std::string output;           // of the copy
  bool force = false;           // a different result of an earlier run may be replaced
  bool strict = false;          // a warning keeps the input from being replaced
  std::optional<Buffer> piped;  // the input, if it cannot be read again
  // Gets the result of a dry run on one file, which is the input if nothing changed.
  std::function<void(const Buffer&)> take;
};

// Throws CommandError if the output would replace the input, or lie in it. Costs next to nothing.
void refuse_bad_output(const std::string& input, const Request& request, const Outputs& outputs);

// What the scan of an input has to find out.
scan::Options scan_options_for(const Options& options);

// `inventory` is the scan of the input. No name changes until the whole result has been judged.
// Throws CommandError, and then each file is whole, old or new.
Report slim(const Inventory& inventory, const Request& request, const Outputs& outputs,
            const Options& options, const catalog::Catalog& catalog, ThreadPool& pool,
            Progress& progress);

}  // namespace gpuship::slim
