#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/nvlink/choose.h"
#include "compat/nvlink/inputs.h"

// One run of one nvlink for one target.
namespace gpuship::nvlink {

enum class Verdict : std::uint8_t { links, fails, unknown };

std::string_view name_of(Verdict verdict);

struct Fault {
  enum class Kind : std::uint8_t {
    no_such_target,
    refused,
    too_new,
    undefined,
    duplicate,
    size,
    registers,
    not_offered,  // archives alone: what a skipped member has for other targets
    skipped,
    opaque,
  };
  // What it does to the link.
  enum class Weight : std::uint8_t { fatal, doubtful, harmless };

  Kind kind = Kind::undefined;
  Weight weight = Weight::fatal;
  const Unit* unit = nullptr;
  const Image* image = nullptr;
  const nvidia::Symbol* symbol = nullptr;
  const nvidia::Symbol* user = nullptr;  // of `symbol`, if any
  const nvidia::Symbol* root = nullptr;  // the kernel, or the taken address, that leads to `user`
  const Unit* other = nullptr;           // with the first of two definitions, or of two sizes
  std::uint64_t other_bytes = 0;
};

struct Attempt {
  Target target;
  Version nvlink;
  std::vector<Choice> choices;  // for each unit
  std::vector<Fault> faults;

  Verdict verdict() const;
};

// A name that nvlink, the driver or libcudadevrt defines.
bool is_built_in(std::string_view name);

// Every image of the job that exports `name`, whatever its target.
class Exports {
 public:
  struct Place {
    const Unit* unit;
    const Image* image;
  };

  explicit Exports(const Job& job);

  const std::vector<Place>& of(std::string_view name) const;
  const auto& all() const { return places_; }

 private:
  std::map<std::string_view, std::vector<Place>> places_;
};

// Tries one job for one target after another. Its arguments must outlive it.
class Trial {
 public:
  // With `debug`, as under -G, functions that nothing calls are kept.
  Trial(const Job& job, const Exports& exports, const std::vector<Version>& linkers, bool debug,
        const catalog::Catalog& catalog)
      : job_(job), exports_(exports), linkers_(linkers), debug_(debug), catalog_(catalog) {}

  // One for each linker that has the target, or one that says that none has.
  std::vector<Attempt> attempts_for(const Target& target);

 private:
  const Job& job_;
  const Exports& exports_;
  const std::vector<Version>& linkers_;
  bool debug_;
  const catalog::Catalog& catalog_;
  Attempt last_resolved_;  // the next linker or target often takes the same images
};

}  // namespace gpuship::nvlink
