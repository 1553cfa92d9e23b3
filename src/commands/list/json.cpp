#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/limits.h"
#include "commands/list/in_batches.h"
#include "commands/list/report.h"
#include "formats/object/demangle.h"
#include "output/json.h"

// Kernels make a listing run to hundreds of megabytes, so the outer levels are written as text.
namespace gpuship::list {
namespace {

// The start of each kernel's object, made once since most names recur for every target. Names are
// pooled, so their addresses tell them apart.
using KernelHeads = std::unordered_map<const char*, std::string>;

// An object without its closing brace.
std::string unclosed(const Json& members) {
  std::string text = dump(members);
  text.pop_back();
  return text;
}

// An object whose last member is an array that the caller goes on to fill.
std::string opened(const Json& members, std::string_view array) {
  return fmt::format(R"({},"{}":[)", unclosed(members), array);
}

KernelHeads kernel_heads(const Binary& binary, ThreadPool& pool) {
  KernelHeads heads;
  std::vector<std::pair<std::string_view, std::string*>> pending;
  for (const Module& module : binary.modules) {
    for (const Image& image : module.images) {
      if (!image.kernels) continue;
      for (const Kernel& kernel : *image.kernels) {
        const auto [entry, is_new] = heads.try_emplace(kernel.name.data());
        if (is_new) pending.emplace_back(kernel.name, &entry->second);
      }
    }
  }
  pool.for_each(pending.size(), [&](std::size_t index) {
    const auto& [symbol, head] = pending[index];
    *head = dump_as_it_is({{"name", object::demangle(symbol)}, {"symbol", symbol}});
    head->pop_back();
  });
  return heads;
}

void append_kernels(const std::vector<Kernel>& kernels, const KernelHeads& heads,
                    std::string& text) {
  const auto number = [](const auto& value) { return value ? std::to_string(*value) : "null"; };
  for (const Kernel& kernel : kernels) {
    if (&kernel != kernels.data()) text += ',';
    text += heads.at(kernel.name.data());
    text += fmt::format(R"(,"code_bytes":{},"registers":{},"shared_bytes":{},"body":"{}")",
                        number(kernel.code_bytes), number(kernel.registers),
                        number(kernel.shared_bytes), name_of(kernel.body));
    if (kernel.scalar_registers)
      text += fmt::format(R"(,"scalar_registers":{},"spills":{},"scratch_bytes":{})",
                          number(kernel.scalar_registers), number(kernel.spills),
                          number(kernel.scratch_bytes));
    text += '}';
  }
}

void append_image(const Image& image, const KernelHeads* heads, std::string& text) {
  Json entry = {{"target", target_name(image)},
                {"kind", name_of(image.kind)},
                {"stored_bytes", image.stored_bytes},
                {"decoded_bytes", image.decoded_bytes},
                {"compression", name_of(image.payload.compression)},
                {"offset", image.payload.offset}};
  if (image.ptx_isa) entry["ptx_isa"] = image.ptx_isa->text();
  if (image.cubin_abi != 0) entry["cubin_abi"] = image.cubin_abi;
  if (image.code_object_version != 0) entry["code_object_version"] = image.code_object_version;
  if (image.ccob_version != 0) entry["ccob_version"] = image.ccob_version;
  if (image.toolkit) entry["toolkit"] = image.toolkit->text();
  if (image.debug) entry["debug"] = true;
  if (image.without_kernels) entry["hollow"] = true;
  if (image.payload.packed_at) entry["packed"] = true;
  if (!image.not_understood.empty()) entry["not_understood"] = image.not_understood;
  if (!image.stubbed.empty()) entry["stubbed_symbols"] = image.stubbed;
  if (heads != nullptr && image.kernels) {
    text += opened(entry, "kernels");
    append_kernels(*image.kernels, *heads, text);
    text += "]}";
    return;
  }
  if (heads != nullptr) entry["kernels"] = nullptr;
  text += dump(std::move(entry));
}

std::string opened_module(const Module& module) {
  Json entry = {{"section", module.section},
                {"offset", module.offset},
                {"vendor", name_of(module.vendor)},
                {"role", name_of(module.role)},
                {"content", name_of(module.content)}};
  if (!module.source.empty()) entry["source"] = module.source;
  if (module.original) {
    for (const Image& image : module.original->images)
      entry["built_for"].push_back({{"target", target_name(image)}, {"kind", name_of(image.kind)}});
  }
  if (!module.kernel_names.empty()) entry["kernel_symbols"] = module.kernel_names;
  if (module.role == Role::prelink) {
    entry["defined_symbols"] = module.linkage.defined;
    entry["needed_symbols"] = module.linkage.needed;
  }
  return opened(entry, "images");
}

// One image, with its module's start or end where they fall. A module without images is one piece.
struct Piece {
  std::size_t module = 0;
  std::size_t image = 0;
};

std::string render_piece(const Binary& binary, Piece piece, const KernelHeads* heads) {
  const Module& module = binary.modules[piece.module];
  std::string text = ",";
  if (piece.image == 0) text = (piece.module == 0 ? "\n" : ",\n") + opened_module(module);
  if (!module.images.empty()) append_image(module.images[piece.image], heads, text);
  if (piece.image + 1 >= module.images.size()) text += "]}";
  return text;
}

// As many as fit in a fixed amount of memory, if each were as large as the largest.
std::size_t pieces_at_once(const Binary& binary, const KernelHeads& heads) {
  constexpr std::size_t kRoom = 64 * kMiB;
  std::size_t largest = 64 * kKiB;
  for (const Module& module : binary.modules) {
    for (const Image& image : module.images) {
      if (heads.empty() || !image.kernels) continue;
      std::size_t size = 0;
      for (const Kernel& kernel : *image.kernels) size += heads.at(kernel.name.data()).size();
      largest = std::max(largest, size);
    }
  }
  return std::max<std::size_t>(kRoom / largest, 1);
}

void write_file_json(const Inventory& inventory, const Binary& binary, bool with_kernels,
                     ThreadPool& pool, const Sink& sink) {
  sink(opened({{"path", binary.path},
               {"artifact", inventory.artifact},
               {"archive", filled_or_null(binary.archive)},
               {"format", name_of(binary.format)},
               {"host", filled_or_null(binary.host)},
               {"windows", binary.windows},
               {"platform", filled_or_null(binary.platform)},
               {"kpack_paths", binary.kpack_paths},
               {"bytes", binary.bytes},
               {"needed", binary.needed}},
              "modules"));
  const KernelHeads heads = with_kernels ? kernel_heads(binary, pool) : KernelHeads();
  std::vector<Piece> pieces;
  for (std::size_t module = 0; module < binary.modules.size(); ++module) {
    const std::size_t count = std::max<std::size_t>(binary.modules[module].images.size(), 1);
    for (std::size_t image = 0; image < count; ++image) pieces.push_back({module, image});
  }
  const auto render = [&](std::size_t index) {
    return render_piece(binary, pieces[index], with_kernels ? &heads : nullptr);
  };
  write_in_batches(pieces.size(), pool, render, sink, pieces_at_once(binary, heads));
  sink("]}");
}

Json distribution_json(const Package& package) {
  Json requirements = Json::array();
  for (const Package::Requirement& each : package.requirements)
    requirements.push_back({{"name", each.name}, {"pinned", filled_or_null(each.pinned)}});
  return {{"kind", name_of(package.kind)},
          {"name", package.name},
          {"version", package.version},
          {"installed", package.installed},
          {"files", package.files},
          {"requirements", requirements},
          {"cuda", text_or_null(package.cuda)},
          {"rocm", text_or_null(package.rocm)}};
}

}  // namespace

void write_list_json(const std::vector<Inventory>& inventories,
                     const std::vector<Finding>& findings, ListView view, ThreadPool& pool,
                     const Sink& sink) {
  Json artifacts = Json::array();
  for (const Inventory& inventory : inventories) {
    Json remarks = Json::array();
    for (const Remark& remark : inventory.remarks) {
      remarks.push_back(
          {{"kind", name_of(remark.kind)}, {"path", remark.path}, {"text", remark.text}});
    }
    artifacts.push_back({{"path", inventory.artifact},
                         {"download_bytes", number_or_null(inventory.download_bytes)},
                         {"installed_bytes", installed_bytes(inventory)},
                         {"remarks", remarks}});
    for (const InstalledFile& package : packages_in(inventory))
      artifacts.back()["packages"].push_back({{"path", package.path}, {"bytes", package.bytes}});
    Json& host_files = artifacts.back()["host_files"] = Json::array();
    for (const Loadable& file : inventory.loadables) {
      host_files.push_back({{"path", file.path},
                            {"host", file.host},
                            {"windows", file.windows},
                            {"soname", filled_or_null(file.soname)},
                            {"needed", file.needed},
                            {"opened", file.opened},
                            {"search_paths", file.search_paths},
                            {"rpath", file.passes_paths_on}});
      if (const PythonUse& use = file.use; use.kind != PythonUse::Kind::none)
        host_files.back()["python_use"] = {
            {"kind", name_of(use.kind)}, {"by_name", use.by_name}, {"place", use.place}};
      if (file.glibc) host_files.back()["glibc"] = file.glibc->text();
      if (const std::optional<Compiler>& compiler = file.compiler)
        host_files.back()["compiler"] = {{"kind", name_of(compiler->kind)},
                                         {"release", compiler->release.text()}};
    }
    for (const Package& package : inventory.packages)
      artifacts.back()["distributions"].push_back(distribution_json(package));
    for (const auto& [root, host, requirements, driver] : inventory.container_images) {
      artifacts.back()["container_images"].push_back(
          {{"root", root},
           {"host", filled_or_null(host)},
           {"requirements", requirements},
           {"forward_driver", driver ? Json(driver->version.text()) : Json()},
           {"forward_branches", driver ? Json(driver->branches) : Json::array()}});
    }
  }
  sink(opened({{"schema", kSchema},
               {"filtered", view.filtered},
               {"artifacts", artifacts},
               {"findings", findings_json(findings)}},
              "files"));
  const char* separator = "\n";
  for (const Inventory& inventory : inventories) {
    for (const Binary& binary : inventory.binaries) {
      sink(std::exchange(separator, ",\n"));
      write_file_json(inventory, binary, view.kernels, pool, sink);
    }
  }
  sink("]}\n");
}

}  // namespace gpuship::list
