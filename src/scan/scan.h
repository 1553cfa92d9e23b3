#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "formats/object/program.h"
#include "model/inventory.h"
#include "source/source.h"

namespace gpuship::scan {

struct Options {
  Limits limits;
  // Images to decode besides those that a verdict needs. Unset means none.
  std::function<bool(const Module&, const Image&)> wants;
  // What `wants` and `measure` do, by which the cache knows such a scan. Without it none is kept.
  std::string wanted_as;
  // Called, from any thread, for each wanted image, after its kernels have been read.
  std::function<void(const Binary&, const Module&, const Image&, Bytes decoded)> on_decoded;
  // Called just before that, to fill in what else the caller needs of the bytes.
  std::function<void(Image&, Bytes decoded)> measure;
  // Called, from any thread, for each host file, with GPU code or without.
  std::function<void(const std::string& path, const object::Program&)> on_host_file;
  bool find_opened_libraries = false;
  bool read_symbols = false;
  // Bytes are counted, so each file has one name, and an owner even if it has no code.
  bool for_sizes = false;
  // Only verdicts are wanted, and no proof that each byte is sound, so less is read.
  bool for_verdicts = false;
  // By the headers of a file's modules. Unset means all.
  std::function<Effort(std::string_view path, std::span<const Module> modules)> effort;
  // Whether to decode an image of each of a file's modules for its kernels' names. Unset means yes.
  std::function<bool(std::span<const Module* const>)> wants_names;
  // For a caller that reads the inputs too. One is made if this is null.
  std::shared_ptr<source::Inputs> inputs;
  // So is this.
  std::shared_ptr<NamePool> names;
};

// Enough to know each kernel that the driver can be given.
bool shows_loadable_kernels(const Module& module, const Image& image);
void want_loadable_kernels(Options& options);
void want_all_images(Options& options);

// False for a file in a folder that a scan only counts the bytes of.
bool makes_use_of(const std::string& path);

// One inventory for each input, in order. What cannot be read becomes a remark, and the result
// is the same at any number of threads.
std::vector<Inventory> scan(const std::vector<std::string>& inputs, const Options& options,
                            ThreadPool& pool, Progress& progress);

// One inventory, under the given name, of several files and folders.
Inventory scan_together(const std::string& name, const std::vector<std::string>& paths,
                        const Options& options, ThreadPool& pool, Progress& progress);

}  // namespace gpuship::scan
