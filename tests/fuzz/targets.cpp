#include "targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/descriptor.h"
#include "base/process.h"

namespace gpuship::fuzz {
namespace {

using Target = bool (*)(Bytes);

Target chosen_target() {
  const std::map<std::string, Target> targets = {
      {"nvidia", nvidia_code}, {"amd", amd_code},
      {"host", host_files},    {"archive", archives},
      {"rewriter", rewriter},  {"dwarf", dwarf},
      {"log", logs},           {"saved", saved_files},
      {"typed", typed_text},   {"loader", loader_files},
      {"remote", remote_text}, {"cache", cached_listings}};
  const auto found = targets.find(environment_variable("GPUSHIP_FUZZ").value_or(""));
  require(found != targets.end(), "GPUSHIP_FUZZ names a target");
  return found->second;
}

}  // namespace

const catalog::Catalog& tables() {
  static const catalog::Catalog catalog = catalog::load_catalog();
  return catalog;
}

std::string as_file(Bytes content) {
  static const Descriptor file(memfd_create("input", MFD_CLOEXEC));
  require(file.resize(0) && lseek(static_cast<int>(file.number()), 0, SEEK_SET) == 0 &&
              file.write(content),
          "the input can be written");
  return file.stand_in_name();
}

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "It is not so that {}\n", claim);
  std::abort();
}

}  // namespace gpuship::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = gpuship::fuzz::chosen_target();
  return target(gpuship::Bytes(data, size)) ? 0 : -1;
}
