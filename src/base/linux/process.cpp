#include "base/process.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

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

std::vector<std::string> program_arguments(int count, char** words) {
  return {words, words + count};
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment_variable("TERM") != "dumb";
}

unsigned terminal_columns(std::FILE* stream) {
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return kUsualColumns;
  return size.ws_col;
}

// SIGPIPE has seen to that.
void end_if_reader_has_left() {}

void without_sigpipe(const std::function<void()>& work) {
  sigset_t pipe;
  sigset_t before;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, &before);
  work();
  const timespec at_once{};
  sigtimedwait(&pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace gpuship
