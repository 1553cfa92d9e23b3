#include "scan/sizes.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/nested_path.h"
#include "base/text.h"
#include "formats/object/demangle.h"

namespace gpuship::sizes {
namespace {

constexpr std::string_view kHost = "host code and data";
constexpr std::string_view kOtherFiles = "files without GPU code";
constexpr std::string_view kNoPackage = "files of no package";
constexpr std::string_view kNested = "packages inside, not opened";
constexpr std::string_view kHeaders = "container headers and padding";
constexpr std::string_view kDebug = "device debug data";
constexpr std::string_view kNoKernel = "unattributed GPU code";

// Hands out parts of a total by weight, so that they add up exactly.
class Divider {
 public:
  Divider(std::uint64_t total, std::uint64_t weights) : total_(total), weights_(weights) {}

  std::uint64_t take(std::uint64_t weight) {
    weight = std::min(weight, weights_);
    const std::uint64_t part =
        weight == weights_
            ? total_
            : static_cast<std::uint64_t>(static_cast<long double>(total_) * weight / weights_);
    total_ -= part;
    weights_ -= weight;
    return part;
  }

 private:
  std::uint64_t total_;
  std::uint64_t weights_;
};

void sort_tree(Node& node) {
  for (Node& child : node.children) sort_tree(child);
  std::erase_if(node.children, [](const Node& child) { return child.bytes == 0; });
  std::ranges::stable_sort(node.children, std::greater(), &Node::bytes);
}

// The largest first, and remainders last. Rows are large and many, so each is moved only once.
void sort_rows(std::vector<Row>& rows) {
  std::vector<std::tuple<bool, std::uint64_t, std::size_t>> keys;
  keys.reserve(rows.size());
  for (const Row& row : rows) keys.emplace_back(row.remainder, ~row.bytes, keys.size());
  std::ranges::sort(keys);
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const auto& [remainder, bytes, index] : keys) sorted.push_back(std::move(rows[index]));
  rows = std::move(sorted);
}

class Attributor {
 public:
  void add_input(const Inventory& inventory, bool alone) {
    std::unordered_map<std::string_view, std::vector<const Binary*>> binaries_by_file;
    for (const Binary& binary : inventory.binaries) {
      for (const std::string_view level : NestedPath(binary.path).levels())
        binaries_by_file[level].push_back(&binary);
    }
    std::unordered_map<std::string_view, std::uint64_t> symbol_bytes;
    for (const Loadable& file : inventory.loadables) symbol_bytes[file.path] = file.symbol_bytes;
    for (const InstalledFile& file : inventory.files) {
      const std::uint64_t gpu_bytes_before = report_.gpu_bytes;
      const std::string name(alone ? NestedPath(file.path).inside(inventory.artifact) : file.path);
      file_ = &rows(By::file).emplace_back(
          Row{.name = name, .bytes = file.bytes, .download_bytes = file.download_bytes});
      report_.total_bytes += file.bytes;
      const auto found = binaries_by_file.find(file.path);
      if (found != binaries_by_file.end() && lies_open(file, found->second)) {
        add_file(file, found->second);
      } else {
        const std::string_view rest = found == binaries_by_file.end() ? kOtherFiles : kNested;
        add_remainder(rest, file.bytes, {By::target, By::kind, By::family, By::kernel});
        plain_files_[rest].push_back({name, file.bytes});
      }
      Row& package = row(By::package, file.package.empty() ? kNoPackage : file.package);
      package.remainder = file.package.empty();
      package.bytes += file.bytes;
      package.decoded_bytes += file_->decoded_bytes;
      package.gpu_bytes += report_.gpu_bytes - gpu_bytes_before;
      if (const auto symbols = symbol_bytes.find(file.path); symbols != symbol_bytes.end()) {
        package.symbol_bytes += symbols->second;
        report_.symbol_bytes += symbols->second;
      }
    }
  }

  Report finish() {
    for (std::vector<Row>& list : report_.rows) {
      std::erase_if(list, [](const Row& each) { return each.remainder && each.bytes == 0; });
      sort_rows(list);
    }
    for (auto& [name, files] : plain_files_) {
      Node& group =
          report_.tree.children.emplace_back(Node{std::string(name), 0, std::move(files)});
      for (const Node& file : group.children) group.bytes += file.bytes;
    }
    report_.tree.bytes = report_.total_bytes;
    sort_tree(report_.tree);
    return std::move(report_);
  }

 private:
  // Inside a compressed file, no byte can be put down to an image.
  static bool lies_open(const InstalledFile& file, const std::vector<const Binary*>& binaries) {
    std::uint64_t used = 0;
    for (const Binary* binary : binaries) {
      if (binary->archive != file.path &&
          (binary->path != file.path || binary->bytes != file.bytes))
        return false;
      for (const Module& module : binary->modules)
        used += std::max(module.bytes, stored_bytes(module));
    }
    return used <= file.bytes;
  }

  static std::uint64_t stored_bytes(const Module& module) {
    std::uint64_t total = 0;
    for (const Image& image : module.images) total += image.stored_bytes;
    return total;
  }

  std::vector<Row>& rows(By by) { return report_.rows.at(static_cast<std::size_t>(by)); }

  Row& row(By by, std::string_view name) {
    const std::size_t index = index_of(by, name);
    return rows(by)[index];
  }

  std::size_t index_of(By by, std::string_view name) {
    const auto [entry, is_new] = indexes_[by].try_emplace(std::string(name), rows(by).size());
    if (is_new) rows(by).push_back({.name = std::string(name)});
    return entry->second;
  }

  void add_remainder(std::string_view name, std::uint64_t bytes,
                     std::initializer_list<By> groupings) {
    for (const By by : groupings) {
      Row& rest = row(by, name);
      rest.bytes += bytes;
      rest.remainder = true;
    }
  }

  void add_file(const InstalledFile& file, const std::vector<const Binary*>& binaries) {
    std::uint64_t host = file.bytes;
    std::uint64_t headers = 0;
    for (const Binary* binary : binaries) {
      for (const Module& module : binary->modules) {
        const std::uint64_t stored = stored_bytes(module);
        headers += std::max(module.bytes, stored) - stored;
        host -= std::max(module.bytes, stored);
        for (const Image& image : module.images) add_image(module, image);
      }
    }
    add_remainder(kHost, host, {By::target, By::kind, By::family, By::kernel});
    add_remainder(kHeaders, headers, {By::target, By::kind, By::family, By::kernel});
    Node node{
        file_->name, file.bytes, {{std::string(kHost), host}, {std::string(kHeaders), headers}}};
    for (const auto& [target, families] : std::exchange(families_by_target_, {})) {
      Node& branch = node.children.emplace_back(Node{target});
      for (const auto& [family, bytes] : families) {
        branch.bytes += bytes;
        branch.children.push_back({std::string(family), bytes});
      }
    }
    report_.tree.children.push_back(std::move(node));
  }

  void add_image(const Module& module, const Image& image) {
    const std::string target = target_name(image);
    report_.gpu_bytes += image.stored_bytes;
    report_.decoded_bytes += image.decoded_bytes;
    file_->decoded_bytes += image.decoded_bytes;
    Row& by_target = row(By::target, target);
    by_target.bytes += image.stored_bytes;
    by_target.decoded_bytes += image.decoded_bytes;
    by_target.estimated = by_target.estimated || image.payload.packed_at;

    const std::uint64_t debug_decoded = image.measures ? image.measures->debug_bytes : 0;
    const std::uint64_t debug =
        debug_decoded == 0 ? 0
                           : Divider(image.stored_bytes, image.decoded_bytes).take(debug_decoded);
    const bool debug_estimated = debug > 0 && image.payload.compression != Compression::none;
    add_remainder(kDebug, debug, {By::kind, By::family, By::kernel});
    for (Row* each : {&report_.debug, &row(By::kind, kDebug), &row(By::family, kDebug),
                      &row(By::kernel, kDebug)}) {
      each->decoded_bytes += debug_decoded;
      each->estimated = each->estimated || debug_estimated;
    }
    report_.debug.bytes += debug;
    families_by_target_[target][kDebug] += debug;
    Row& by_kind = row(By::kind, name_of(image.kind));
    by_kind.bytes += image.stored_bytes - debug;
    by_kind.decoded_bytes += image.decoded_bytes - debug_decoded;
    by_kind.estimated = by_kind.estimated || debug_estimated;

    const bool repeated =
        image.measures &&
        !seen_images_.emplace(target, image.decoded_bytes, image.measures->checksum).second;
    if (repeated)
      report_.images = {report_.images.copies + 1, report_.images.bytes + image.stored_bytes};
    add_kernels(module, image,
                {.name = target,
                 .bytes = image.stored_bytes - debug,
                 .decoded_bytes = image.decoded_bytes - debug_decoded},
                repeated);
  }

  // Compression knows no kernels, so an image's size is shared out by their instructions.
  void add_kernels(const Module& module, const Image& image, const Row& whole, bool repeated) {
    const std::vector<Kernel>* kernels = kernels_of(module, image);
    std::uint64_t weights = 0;
    if (kernels != nullptr) {
      for (const Kernel& kernel : *kernels) weights += weight_of(kernel);
    }
    auto& families = families_by_target_[whole.name];
    if (weights == 0) {
      add_remainder(kNoKernel, whole.bytes, {By::family, By::kernel});
      for (const By by : {By::family, By::kernel})
        row(by, kNoKernel).decoded_bytes += whole.decoded_bytes;
      families[kNoKernel] += whole.bytes;
      return;
    }
    make_room_for(kernels->size());
    Divider stored(whole.bytes, weights);
    Divider decoded(whole.decoded_bytes, weights);
    const bool machine_code = image.kind == ImageKind::cubin || image.kind == ImageKind::amdgpu;
    const std::size_t target = index_of(By::target, whole.name);
    for (const Kernel& kernel : *kernels) {
      const std::uint64_t bytes = stored.take(weight_of(kernel));
      const std::uint64_t decoded_bytes = decoded.take(weight_of(kernel));
      Known& known = known_kernel(kernel.name);
      for (Row* each : {&rows(By::kernel)[known.row], &rows(By::family)[known.family_row]}) {
        each->bytes += bytes;
        each->decoded_bytes += decoded_bytes;
        each->code_bytes += machine_code ? kernel.code_bytes.value_or(0) : 0;
        each->estimated = true;
      }
      add_once(rows(By::kernel)[known.row].targets, whole.name);
      families[known.family] += bytes;
      if (machine_code && image.measures && !known.builds.emplace(target, kernel.checksum).second &&
          !repeated)
        report_.kernels = {report_.kernels.copies + 1, report_.kernels.bytes + bytes};
    }
  }

  // Growing step by step moves every row and rehashes every name, many times over.
  void make_room_for(std::size_t kernels) {
    if (kernels <= 2 * known_.size()) return;
    known_.reserve(2 * kernels);
    indexes_[By::family].reserve(2 * kernels);
    for (const By by : {By::family, By::kernel}) rows(by).reserve(2 * kernels);
  }

  static std::uint64_t weight_of(const Kernel& kernel) {
    return std::max<std::uint64_t>(kernel.code_bytes.value_or(kernel.length), 1);
  }

  struct Known {
    std::size_t row = 0;
    std::size_t family_row = 0;
    std::string family;
    std::set<std::pair<std::size_t, std::uint32_t>> builds;  // by target and checksum
  };

  // Names are pooled, so their addresses tell them apart.
  Known& known_kernel(std::string_view symbol) {
    const auto [entry, is_new] = known_.try_emplace(symbol.data());
    Known& known = entry->second;
    if (!is_new) return known;
    known.family = object::family_name(symbol);
    known.row = rows(By::kernel).size();
    rows(By::kernel).push_back({.name = std::string(symbol)});
    known.family_row = index_of(By::family, known.family);
    ++rows(By::family)[known.family_row].kernels;
    return known;
  }

  Report report_;
  Row* file_ = nullptr;
  // Freeing an entry for each kernel, in the order of their hashes, costs as much as making them.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::map<By, std::pmr::unordered_map<std::string, std::size_t>> indexes_{&arena_};
  std::pmr::unordered_map<const char*, Known> known_{&arena_};
  std::set<std::tuple<std::string, std::uint64_t, std::uint32_t>> seen_images_;
  std::map<std::string, std::map<std::string_view, std::uint64_t>>
      families_by_target_;  // of this file
  std::map<std::string_view, std::vector<Node>> plain_files_;
};

}  // namespace

Report attribute(const std::vector<const Inventory*>& inventories) {
  Attributor attributor;
  for (const Inventory* inventory : inventories)
    attributor.add_input(*inventory, inventories.size() == 1);
  Report report = attributor.finish();
  report.download_bytes = 0;
  for (const Inventory* inventory : inventories) {
    report.inputs.push_back(inventory->artifact);
    const bool package = inventory->download_bytes && !inventory->files.empty() &&
                         inventory->files.front().path != inventory->artifact;
    if (!package) report.download_bytes.reset();
    if (report.download_bytes) *report.download_bytes += inventory->download_bytes.value_or(0);
  }
  report.tree.name = in_words(report.inputs, 2);
  return report;
}

}  // namespace gpuship::sizes
