#include "base/temporary_name.h"

#include <atomic>
#include <random>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/files.h"
#include "base/text.h"
#include "base/tree.h"

namespace gpuship {
namespace {

bool is_temporary(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (!strip_prefix(name, ".gpuship-") || !strip_suffix(name, ".tmp")) return false;
  const std::vector<std::string_view> numbers = split(name, "-");
  return numbers.size() == 2 && parse_number(numbers[0]) && parse_number(numbers[1]);
}

}  // namespace

std::uint64_t random_number() {
  std::random_device random;
  return (std::uint64_t{random()} << 32U) | random();
}

std::string temporary_beside(const std::string& path) {
  make_parents(path);
  const std::string folder = parent_of(path);
  static const std::uint64_t run = random_number();
  static std::atomic<std::uint64_t> count;
  return path_in(folder.empty() ? "." : folder, fmt::format(".gpuship-{}-{}.tmp", run, count++));
}

void remove_abandoned_temporaries(const std::string& folder, bool deep) {
  for (const std::string& path : list_names(folder, deep)) {
    if (!is_temporary(path)) continue;
    if (const Descriptor claimed(path, Descriptor::Mode::claim); claimed.valid())
      file_system::remove_tree(path);
  }
}

}  // namespace gpuship
