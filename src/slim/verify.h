#pragma once

#include <vector>

#include "compat/judgement.h"
#include "slim/options.h"

namespace gpuship::slim {

// A file or an archive member, with what a scan finds in it.
struct Scanned {
  Bytes bytes;
  const Binary* binary = nullptr;
};

// Of its container, or of its one image if it has none.
inline std::uint64_t bytes_of(const Module& module) {
  return module.bytes > 0 || module.images.empty() ? module.bytes
                                                   : module.images.front().payload.stored_bytes;
}

// All throw InputError with what differs.

// Each kept GPU gets the same decoded images through the same wrappers, and the loader sees the
// same code and data at the same addresses.
void verify_file(Scanned before, Scanned after, const Context& context);

// All but the host symbols and debug data is as it was, and at the same addresses.
void verify_stripped(Bytes before, Bytes after);

void verify_verdict(const Device& gpu, const compat::Judgement& was, const compat::Judgement& is);

// Each kept GPU has the same verdict, errors and warnings.
void verify_judgement(const std::vector<Binary>& before, const std::vector<Binary>& after,
                      const Context& context);

}  // namespace gpuship::slim
