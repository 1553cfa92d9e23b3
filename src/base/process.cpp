#include "base/process.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/limits.h"

namespace gpuship {
namespace {

// Stacks count toward `ulimit -d`, and the usual 8 MiB each would use it up on a large machine.
constexpr std::size_t kThreadStackBytes = 2 * kMiB;

void report_lost_mapping(int /*signal*/) {
  constexpr std::string_view kMessage =
      "gpuship: an input file shrank or became unreadable while it was being read\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(2);
}

}  // namespace

void prepare_process() {
#ifdef __GLIBC__
  // By default each thread gives memory back and faults it in again for every file.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);   // NOLINT(concurrency-mt-unsafe): there is one thread yet
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TOP_PAD, 1 << 20);          // NOLINT(concurrency-mt-unsafe)
#endif
  // A parent may have left SIGPIPE ignored, and `gpuship list | head` should end quietly.
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  // A file size limit then shows as a failed write, which has a message.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(std::signal(SIGBUS, report_lost_mapping));

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void lower_own_priority() {
  constexpr int kNicer = 10;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNicer);
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&cores));
  }
  return std::max(1U, std::thread::hardware_concurrency());
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string_view own_cpu() {
#ifdef __aarch64__
  return "aarch64";
#else
  return "x86-64";
#endif
}

std::string today() {
  const std::chrono::year_month_day date(
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment_variable("TERM") != "dumb";
}

unsigned terminal_columns(std::FILE* stream) {
  constexpr unsigned kUsualColumns = 80;
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return kUsualColumns;
  return size.ws_col;
}

void write_output(std::string_view text) {
  if (!write_all(STDOUT_FILENO, Bytes(text))) {
    throw CommandError("cannot write to standard output: {}", last_system_error());
  }
}

void write_diagnostic(std::string_view text) {
  write_all(STDERR_FILENO, Bytes(text));
}

}  // namespace gpuship
