// The readers of binary formats, with the analyses and reports that trust what they give.
#include "base/text.h"
#include "base/thread_pool.h"
#include "commands/abi/dwarf.h"
#include "commands/check/report.h"
#include "commands/link/report.h"
#include "commands/list/report.h"
#include "commands/size/report.h"
#include "commands/size/size.h"
#include "commands/toolkit/members.h"
#include "compat/catalog/gpu_names.h"
#include "compat/loader/follow.h"
#include "compat/nvlink/predict.h"
#include "findings/check.h"
#include "formats/archive/ar.h"
#include "formats/archive/wheel_editor.h"
#include "formats/archive/zip.h"
#include "scan/descend.h"
#include "scan/identify.h"
#include "scan/layers.h"
#include "scan/listing.h"
#include "slim/package.h"
#include "slim/plan.h"
#include "targets.h"

namespace gpuship::fuzz {
namespace {

using scan::FileKind;

bool is_one_of(Bytes input, std::initializer_list<FileKind> kinds) {
  return std::ranges::count(kinds, scan::identify(input, "")) > 0;
}

const std::vector<Device>& gpus() {
  static const auto devices = catalog::parse_gpus({"a100,h100,mi300x"}, tables());
  return devices;
}

struct Room {
  explicit Room(Bytes input) : budget(kLimits, input.size()) {}
  Work work() {
    static ThreadPool pool(1);
    static Workspace workspace;
    return {pool, workspace, budget, progress};
  }
  Budget budget;
  Progress progress;
};

// Unlike scan::scan this reads the fuzzer's own buffer, whose ends the sanitizer guards.
Inventory inventory_of(Bytes input, const scan::Options& options) {
  Inventory inventory{.artifact = "input", .names = std::make_shared<NamePool>()};
  accepted([&] {
    Room room(input);
    scan::Contents contents = scan::descend("input", scan::Origin::named, Buffer(input), options,
                                            *inventory.names, room.work());
    scan::flatten_images(contents);
    inventory.binaries = std::move(contents.binaries);
    inventory.remarks = std::move(contents.remarks);
    inventory.loadables = std::move(contents.loadables);
    inventory.files = std::move(contents.files);
  });
  if (inventory.files.empty()) inventory.files.push_back({"input", input.size()});
  return inventory;
}

auto unreadable(const Inventory& inventory) {
  return std::ranges::count(inventory.remarks, Remark::Kind::unreadable, &Remark::kind);
}

void check_and_list(Bytes input) {
  Room room(input);
  const std::vector<Inventory> inventories{inventory_of(
      input, {.limits = kLimits,
              .wants = [](const Module&, const Image&) { return true; },
              .measure = [&](Image& image,
                             Bytes code) { size::measure(image, code, room.work().workspace); },
              .find_opened_libraries = true,
              .read_symbols = true})};
  const Inventory& inventory = inventories.front();
  if (inventory.binaries.empty()) return;
  const std::vector<findings::Report> reports{
      findings::check(inventory, {.settings = {.gpus = gpus()}, .kernels = true}, tables(), {},
                      loader::follow({&inventories}, tables()).front())};
  render_all(check::formats(), {reports, {&inventory}, tables()});
  size::Report report{sizes::attribute({&inventory})};
  report.options = size::find_options({&inventory}, report, gpus(), tables());
  render_all(size::formats(),
             {.report = report, .inventories = {&inventory}, .gpus = gpus(), .catalog = tables()});

  std::string listing;
  list::write_list_json(inventories, {}, {.kernels = true}, room.work().pool,
                        [&](std::string_view part) { listing += part; });
  require(accepted([&] { scan::load_listing(Bytes(listing), inventory.names); }),
          "a saved listing can be read back");
}

void predict_links(Bytes input) {
  nvlink::Collector collector;
  const std::vector<Inventory> inventories{inventory_of(input, collector.scan_options(kLimits))};
  link::Answer answer;
  for (const nvlink::Job& job : collector.jobs(inventories)) {
    accepted([&] {
      answer.links.push_back(link::explain(job, {.nvlink = {{13, 0}}}, false, tables()));
    });
  }
  render_all(link::formats(), answer);
}

}  // namespace

bool nvidia_code(Bytes input) {
  if (!is_one_of(input, {FileKind::fatbin, FileKind::cubin, FileKind::ptx})) return false;
  check_and_list(input);
  predict_links(input);
  return true;
}

bool amd_code(Bytes input) {
  if (!is_one_of(input, {FileKind::bundle, FileKind::code_object, FileKind::kpack, FileKind::aks2}))
    return false;
  check_and_list(input);
  return true;
}

bool host_files(Bytes input) {
  if (!is_one_of(input, {FileKind::host_elf, FileKind::host_coff, FileKind::other_program}))
    return false;
  check_and_list(input);
  predict_links(input);
  return true;
}

bool archives(Bytes input) {
  if (!is_one_of(input, {FileKind::zip, FileKind::tar, FileKind::cpio, FileKind::compressed,
                         FileKind::rpm, FileKind::static_archive, FileKind::host_coff}))
    return false;
  accepted([&] {
    const toolkit::Package package(as_file(input), kLimits);
    if (package.packaging() == toolkit::Packaging::deb) package.architecture();
    package.for_each([](const toolkit::Member&, const ByteSource&) {});
  });
  // The members of a thin archive are whichever files of this machine it names.
  if (input.starts_with(archive::kThinArMagic)) {
    Room room(input);
    accepted([&] { archive::read_ar(input, room.budget); });
  } else if (!is_one_of(input, {FileKind::host_coff})) {
    inventory_of(input, {kLimits});
  }
  return true;
}

bool rewriter(Bytes input) {
  if (!is_one_of(input,
                 {FileKind::host_elf, FileKind::static_archive, FileKind::zip, FileKind::fatbin,
                  FileKind::cubin, FileKind::bundle, FileKind::tar, FileKind::compressed}) ||
      input.starts_with(archive::kThinArMagic))
    return false;
  const Inventory before = inventory_of(input, {kLimits});
  if (before.binaries.empty()) return false;
  // The size picks the flags, so that a file needs no header of its own.
  const std::uint64_t flags = input.size() / 8;
  const slim::Options options{.gpus = {gpus()[1], gpus()[2]},
                              .host_picked = (flags & 1U) != 0,
                              .strip_debug = (flags & 2U) != 0,
                              .strip_host = (flags & 16U) != 0,
                              .compress = (flags & 12U) == 0,
                              .limits = kLimits};
  Room room(input);
  Spool spool;
  const slim::Store store = [&](const Splice& content) {
    require(content.size() < input.size() + (16 * kMiB), "slimming makes no file huge");
    return content.joined(room.work().workspace);
  };
  std::vector<slim::FileChange> changes;
  std::optional<Buffer> result;
  const slim::Plan plan(before, options);
  accepted([&] {
    result = slim::slim_file("input", Buffer(input), store, changes,
                             {options, plan, tables(), room.work(), spool, *before.names});
  });
  if (result) {
    require(unreadable(inventory_of(result->bytes(), {kLimits})) <= unreadable(before),
            "the result can be read");
  }
  accepted([&] {
    const archive::WheelIdentity old = archive::read_wheel_identity(input, room.work());
    const Buffer renamed =
        archive::with_identity(input, {"other", "2", old.variant.value_or("{}")}, room.work())
            .joined(room.work().workspace);
    archive::read_zip(renamed.bytes(), room.work().budget);
  });
  return true;
}

bool dwarf(Bytes input) {
  if (!is_one_of(input, {FileKind::host_elf}) || !contains(input.text(), "debug_info"))
    return false;
  accepted([&] {
    object::read_elf_program(input);
    for (const abi::Enum& type : abi::read_enums(as_file(input))) {
      abi::values_to_try(type);
      abi::far_values(type);
      for (const abi::Enumerator& enumerator : type.enumerators) {
        abi::end_mark(enumerator, type);
        type.in_source(enumerator);
      }
    }
  });
  return true;
}

}  // namespace gpuship::fuzz
