#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/outputs.h"
#include "model/inventory.h"

namespace gpuship::list {

// Writes decoded images below one folder, as
//   <folders inside the input>/<file>.<module number>.<main kernel family>.<target>.cubin
// Names from the input cannot leave that folder, and no two images get the same name.
class Extractor {
 public:
  // `outputs` must outlive it.
  Extractor(std::string folder, std::vector<std::string> inputs, const Outputs& outputs);

  // Safe to call from several threads. Throws CommandError.
  void write(const Binary& binary, const Module& module, const Image& image, Bytes decoded);

  std::size_t files() const { return files_; }
  std::size_t replaced() const { return replaced_; }
  std::uint64_t bytes() const { return bytes_; }

 private:
  std::string place_of(const Binary& binary) const;

  std::string folder_;
  std::vector<std::string> inputs_;
  const Outputs& outputs_;
  std::atomic<std::size_t> files_{0};
  std::atomic<std::size_t> replaced_{0};
  std::atomic<std::uint64_t> bytes_{0};
};

}  // namespace gpuship::list
