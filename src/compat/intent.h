#pragma once

#include <climits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/thread_pool.h"
#include "compat/facts.h"

// What a library's target lists and kernel names show of which GPUs each part is meant for.
namespace gpuship::compat {

// The same on every GPU.
class Intent {
 public:
  struct OfPart {
    std::vector<std::string> families;  // of its kernels, with architecture words blanked
    std::string file_stem;              // the same for the path of a loose file
    unsigned named_for = 0;             // the capability that at least half its kernels mention
    bool has_fewer_targets = false;     // other parts have machine code where this one has none
    std::size_t first_alike = 0;        // the first part with the same targets
    bool only_header_kernels = false;   // all its kernels come with CUB's headers
    bool linked_from_vendor = false;    // it lies among the parts of a vendor's static library
  };

  Intent(const Library& library, const catalog::Catalog& catalog, ThreadPool* pool = nullptr);

  const Library& library() const { return *library_; }
  const OfPart& of(std::size_t part) const { return parts_[part]; }
  const Module& built(std::size_t part) const { return as_built(*library_->parts[part].module); }

  // The file's own code picks by GPU: it has parts that are named for different architectures, and
  // that share no target.
  bool dispatches() const { return dispatches_; }
  std::size_t with_fewer_targets() const { return with_fewer_targets_; }
  unsigned oldest_target() const { return oldest_target_; }

 private:
  void compare_targets(const catalog::Catalog& catalog);
  void read_names(std::size_t index, const catalog::Catalog& catalog);
  void find_linked_vendor_code(const catalog::Catalog& catalog);
  bool has_parts_for_different_gpus() const;

  const Library* library_;
  std::vector<OfPart> parts_;
  bool dispatches_ = false;
  std::size_t with_fewer_targets_ = 0;
  unsigned oldest_target_ = UINT_MAX;
};

// What the parts that load on one GPU offer in place of those that do not.
class Loaded {
 public:
  Loaded(const Intent& intent, const std::vector<Outcome>& outcomes);

  // Parts that were built for other targets offer its kernels here, and load at least that well.
  bool replaces(std::size_t part, Load at_least = Load::jit) const;
  // For a loose file: another one for its target is replaced.
  bool replaces_a_sibling_of(std::size_t part) const;

  const std::unordered_set<std::string_view>& kernels() const { return kernels_; }
  unsigned newest_named() const { return newest_named_; }

 private:
  const Intent& intent_;
  // For each kernel family, the target lists of the parts with fewer targets that have it, and how
  // they load.
  std::map<std::string, std::set<std::pair<std::size_t, Load>>> families_;
  std::set<std::string> file_stems_;
  std::unordered_set<std::string_view> kernels_;
  unsigned newest_named_ = 0;
  std::set<std::string> replaced_targets_;
};

// For scan::Options. Names tell a deliberate gap from a mistake, so they matter only once the
// modules of a file differ in reach.
bool needs_kernel_names(std::span<const Module* const> modules);

}  // namespace gpuship::compat
