#include "commands/console.h"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/outside_text.h"
#include "base/process.h"
#include "base/text.h"
#include "base/unicode.h"
#include "compat/intent.h"
#include "output/page.h"

namespace gpuship {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<bool> shows_progress =
    false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

std::string progress_line(const Progress& progress, std::size_t columns) {
  const std::string line =
      (progress.expected_bytes() > progress.downloaded_bytes()
           ? fmt::format("{} of {}  ", human_bytes(progress.downloaded_bytes()),
                         human_bytes(progress.expected_bytes()))
           : fmt::format("{} so far, decoding {}  ", counted(progress.files(), "file"),
                         human_bytes(progress.decoded_bytes()))) +
      as_shown(base_name(progress.path()));
  // A line that wraps cannot be erased.
  return printable(line.substr(0, columns - 1)).substr(0, columns - 1);
}

void show_progress(const std::stop_token& stop, const Progress& progress) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  // Quick work shows nothing at all.
  for (auto wait = 400ms; !never.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); });
       wait = 100ms) {
    write_diagnostic(std::string(kEraseLine) + progress_line(progress, terminal_columns(stderr)));
    shows_progress = true;
  }
  if (shows_progress.exchange(false)) write_diagnostic(kEraseLine);
}

}  // namespace

bool output_takes_colour() {
  return is_terminal(stdout) && !environment_variable("NO_COLOR");
}

void complain(std::string_view message) {
  Page page(false);
  page.line(fmt::format("gpuship: {}", message));
  // A progress line may be showing.
  write_diagnostic(std::string(shows_progress ? kEraseLine : "") + page.take());
}

bool complain_of_unreadable(const std::vector<Inventory>& inventories) {
  bool any = false;
  for (const Inventory& inventory : inventories) {
    for (const Remark& remark : inventory.remarks) {
      if (remark.kind != Remark::Kind::unreadable) continue;
      complain(remark.path + ": " + remark.text);
      any = true;
    }
  }
  return any;
}

void refuse_if_unread(const Inventory& inventory) {
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::unreadable && remark.path == inventory.artifact &&
        inventory.binaries.empty())
      throw CommandError("{}: {}", remark.path, remark.text);
  }
}

std::vector<const Inventory*> pointers_to(const std::vector<Inventory>& inventories) {
  std::vector<const Inventory*> pointers;
  pointers.reserve(inventories.size());
  for (const Inventory& inventory : inventories) pointers.push_back(&inventory);
  return pointers;
}

void with_progress(const std::function<void(Progress&)>& work) {
  Progress progress;
  std::optional<std::jthread> display;
  if (is_terminal(stderr)) display.emplace(show_progress, std::cref(progress));
  work(progress);
}

std::vector<Inventory> scan_with_progress(const std::vector<std::string>& inputs,
                                          scan::Options options, ThreadPool& pool) {
  options.wants_names = compat::needs_kernel_names;
  std::vector<Inventory> inventories;
  with_progress(
      [&](Progress& progress) { inventories = scan::scan(inputs, options, pool, progress); });
  return inventories;
}

Inventory scan_together_with_progress(const std::string& name,
                                      const std::vector<std::string>& paths, scan::Options options,
                                      ThreadPool& pool) {
  options.wants_names = compat::needs_kernel_names;
  Inventory inventory;
  with_progress([&](Progress& progress) {
    inventory = scan::scan_together(name, paths, options, pool, progress);
  });
  return inventory;
}

}  // namespace gpuship
