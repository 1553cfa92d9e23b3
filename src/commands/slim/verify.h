#pragma once

#include <vector>

#include "commands/slim/options.h"
#include "compat/judgement.h"

namespace gpuship::slim {

// A file or an archive member, with what a scan finds in it.
struct Scanned {
  Bytes bytes;
  const Binary* binary = nullptr;
};

// All throw InputError with what differs.

// Each kept GPU gets the same decoded images through the same wrappers, and the loader sees the
// same code and data at the same addresses.
void verify_file(Scanned before, Scanned after, const Context& context);

void verify_verdict(const Device& gpu, const compat::Judgement& was, const compat::Judgement& is);

// Each kept GPU has the same verdict, errors and warnings.
void verify_judgement(const std::vector<Binary>& before, const std::vector<Binary>& after,
                      const Context& context);

}  // namespace gpuship::slim
