#pragma once

#include <optional>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/load_failure.h"
#include "compat/loader/fault.h"
#include "compat/loader/links.h"
#include "compat/requirements.h"

namespace gpuship::compat {

// Those faults of one file that have one cause.
struct LoadProblem {
  enum class Effect : std::uint8_t {
    stops,
    may_stop,    // the files show a reason to fear it, and cannot prove it
    unseen,      // the system may supply what is missing
    remarkable,  // it loads, as long as its package does what is usual
  };

  std::vector<const loader::Fault*> faults;  // the first is the evidence
  Effect effect = Effect::stops;
  LoadFailure cause;
  const Package* package = nullptr;   // of the file
  const Package* supplier = nullptr;  // of the library that lets it down
  std::optional<Want> unmet;          // that the faults bear out
  const FileConflict* conflict = nullptr;

  const std::string& file() const { return faults.front()->file; }
};

std::string_view name_of(LoadProblem::Effect effect);

// What a diagnosis goes by.
struct Installation {
  const Inventory& inventory;
  const Owners& owners;
  const loader::Links& links;
  const Requirements& requirements;
  const catalog::Catalog& catalog;
};

// The faults must be of one file. `users` are the packages that load it.
LoadProblem diagnose(std::vector<const loader::Fault*> faults,
                     const std::set<const Package*>& users, const Installation& installation);

// It declares its toolkit, or the catalog knows it.
bool is_framework(const Package* package, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
