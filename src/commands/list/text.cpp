#include "commands/list/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "commands/list/in_batches.h"
#include "formats/object/demangle.h"

namespace gpuship::list {
namespace {

constexpr std::size_t kMostFiles = 20;

// A file, or all members of one static archive.
struct Group {
  std::string_view path;
  std::vector<const Binary*> binaries;
  std::size_t files = 1;  // more where the rest of a long list is folded into it
};

std::vector<Group> group_archives(const Inventory& inventory, bool by_member) {
  std::vector<Group> groups;
  for (const Binary& binary : inventory.binaries) {
    const bool alone = by_member || binary.archive.empty();
    if (alone || groups.empty() || groups.back().path != binary.archive) {
      groups.push_back({alone ? binary.path : binary.archive});
    }
    groups.back().binaries.push_back(&binary);
  }
  return groups;
}

void fold_the_rest(std::vector<Group>& groups) {
  if (groups.size() <= kMostFiles) return;
  Group& rest = groups[kMostFiles - 1];
  rest.files = groups.size() - kMostFiles + 1;
  for (std::size_t index = kMostFiles; index < groups.size(); ++index) {
    std::ranges::copy(groups[index].binaries, std::back_inserter(rest.binaries));
  }
  groups.resize(kMostFiles);
}

template <typename Visit>
void for_each_image(const Group& group, const Visit& visit) {
  for (const Binary* binary : group.binaries) {
    for (const Module& module : binary->modules) {
      for (const Image& image : module.images) visit(module, image);
    }
  }
}

void write_heading(const Group& group, Page& page) {
  if (group.files > 1) {
    page.line(counted(group.files, "more file") + " together; --all shows each", Style::bold);
    return;
  }
  const Binary& first = *group.binaries.front();
  std::size_t modules = 0;
  std::uint64_t stored = 0;
  for (const Binary* binary : group.binaries) modules += binary->modules.size();
  for_each_image(group, [&](const Module&, const Image& image) { stored += image.stored_bytes; });
  const std::string kind =
      group.path == first.archive
          ? "static archive with GPU code in " + counted(group.binaries.size(), "member")
          : std::string(first.format == FileFormat::other ? "program" : name_of(first.format));
  page.line(group.path, Style::bold);
  page.paragraph({"  "},
                 fmt::format("{}{} {}, {}, {} of GPU code", first.windows ? "Windows " : "",
                             first.host, kind, counted(modules, "module"), human_bytes(stored)),
                 2);
}

std::string place_of(const Module& module) {
  if (module.role == Role::prelink) return "input to a device link";
  if (module.role != Role::host_picked) return "";
  return module.section.empty() ? "picked by host code" : module.section + ", picked by host code";
}

void write_targets(const Group& group, Page& page) {
  struct Total {
    std::size_t images = 0;
    std::uint64_t stored = 0;
    std::uint64_t decoded = 0;
    std::set<std::string> codecs;
  };
  std::map<std::tuple<std::string, ImageKind, Target>, Total> totals;
  for_each_image(group, [&](const Module& module, const Image& image) {
    Total& total = totals[{place_of(module), image.kind, image.target}];
    ++total.images;
    total.stored += image.stored_bytes;
    total.decoded += image.decoded_bytes;
    total.codecs.emplace(name_of(image.payload.compression));
  });
  std::vector<Cells> rows;
  for (const auto& [key, total] : totals) {
    const auto& [place, kind, target] = key;
    rows.push_back({{target_name(kind, target), Style::cyan},
                    {std::string(name_of(kind))},
                    {with_commas(total.images)},
                    {human_bytes(total.stored)},
                    {human_bytes(total.decoded)},
                    {join({total.codecs.begin(), total.codecs.end()}, "+")},
                    {place}});
  }
  if (!group.binaries.front()->kpack_paths.empty())
    page.paragraph({"  its code is in "}, in_words(group.binaries.front()->kpack_paths), 4);
  if (rows.empty()) return;
  page.table({{"TARGET"},
              {"KIND"},
              {"IMAGES", Align::right},
              {"STORED", Align::right},
              {"DECODED", Align::right},
              {"COMPRESSION"},
              {""}},
             rows, 2);
}

void write_modules(const Binary& binary, Page& page) {
  std::vector<Cells> rows;
  for (const Module& module : binary.modules) {
    std::string targets = module.images.empty() ? "no images" : join(target_names({&module}), " ");
    if (module.original) targets += " (slimmed)";
    if (module.content == Content::nothing) targets += " (no kernels)";
    if (!module.source.empty()) targets += " from " + module.source;
    rows.push_back({{fmt::format("{:#x}", module.offset)},
                    {module.section},
                    {std::string(name_of(module.role))},
                    {targets}});
  }
  page.table({{"OFFSET", Align::right}, {"SECTION"}, {"ROLE"}, {"TARGETS"}}, rows, 2);
}

struct Build {
  const Image* image;
  const Kernel* kernel;
};
using KernelBuilds = std::pair<std::string_view, std::vector<Build>>;

std::string render_kernel(const KernelBuilds& entry, ListView view, std::size_t target_width) {
  const auto number = [](const auto& value) { return value ? with_commas(*value) : "-"; };
  Page page(view.colour);
  std::string name = object::demangle(entry.first);
  if (!view.all && name.size() > kPageWidth - 2) {
    // The return type is always void, and the start of the name is what tells kernels apart.
    if (name.starts_with("void ")) name.erase(0, 5);
    if (name.size() > kPageWidth - 2) name.replace(kPageWidth - 5, std::string::npos, "...");
  }
  page.line("  " + name, Style::cyan);
  // The same kernel is often built into several modules; identical copies share a line.
  std::map<std::tuple<ImageKind, Target, std::string>, std::size_t> lines;
  for (const auto& [image, kernel] : entry.second) {
    std::string figures = fmt::format("{:>12}{:>11}{:>14}", number(kernel->code_bytes),
                                      number(kernel->registers), number(kernel->shared_bytes));
    if (kernel->scalar_registers)
      figures += fmt::format("{:>7}{:>8}{:>9}", number(kernel->scalar_registers),
                             number(kernel->spills), number(kernel->scratch_bytes));
    if (is_stub(kernel->body)) figures += fmt::format("  stub: {}", name_of(kernel->body));
    ++lines[{image->kind, image->target, figures}];
  }
  for (const auto& [line, copies] : lines) {
    const auto& [kind, target, figures] = line;
    page.line(fmt::format("    {:<{}}{}{}", target_name(kind, target), target_width, figures,
                          copies > 1 ? fmt::format("  x{}", copies) : ""));
  }
  return page.take();
}

void write_kernels(const Group& group, ListView view, ThreadPool& pool, const Sink& sink) {
  // Names are pooled, so their addresses tell them apart.
  std::unordered_map<const char*, std::size_t> index_of;
  std::vector<KernelBuilds> kernels;
  std::size_t width = 14;
  bool amd = false;
  for_each_image(group, [&](const Module& module, const Image& image) {
    if (!image.kernels) return;
    width = std::max(width, target_name(image).size());
    amd = amd || module.vendor == Vendor::amd;
    for (const Kernel& kernel : *image.kernels) {
      const auto [entry, is_new] = index_of.try_emplace(kernel.name.data(), kernels.size());
      if (is_new) kernels.emplace_back(kernel.name, std::vector<Build>());
      kernels[entry->second].second.push_back({&image, &kernel});
    }
  });
  Page page(view.colour);
  page.blank_line();
  page.line(fmt::format("  {:<{}}{:>12}{:>11}{:>14}{}", counted(kernels.size(), "kernel"),
                        width + 2, "CODE BYTES", amd ? "VGPRS" : "REGISTERS",
                        amd ? "LDS BYTES" : "SHARED BYTES", amd ? "  SGPRS  SPILLS  SCRATCH" : ""),
            Style::faint);
  sink(page.take());
  write_in_batches(
      kernels.size(), pool,
      [&](std::size_t index) { return render_kernel(kernels[index], view, width); }, sink);
}

}  // namespace

void write_list_text(const std::vector<Inventory>& inventories, ListView view, ThreadPool& pool,
                     const Sink& sink) {
  Page page(view.colour);
  bool first = true;
  const auto separate = [&] {
    if (!std::exchange(first, false)) page.blank_line();
  };
  for (const Inventory& inventory : inventories) {
    std::vector<Group> groups = group_archives(inventory, view.modules);
    if (!view.all && !view.kernels && !view.modules) fold_the_rest(groups);
    for (const Group& group : groups) {
      separate();
      write_heading(group, page);
      view.modules ? write_modules(*group.binaries.front(), page) : write_targets(group, page);
      sink(page.take());
      if (view.kernels) write_kernels(group, view, pool, sink);
    }
    if (groups.empty() &&
        std::ranges::count(inventory.remarks, Remark::Kind::unreadable, &Remark::kind) == 0) {
      separate();
      page.line(inventory.artifact, Style::bold);
      page.line(view.filtered ? "  nothing matches" : "  no compiled GPU code");
    }
  }
  sink(page.take());
}

}  // namespace gpuship::list
