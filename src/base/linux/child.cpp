#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/descriptor.h"
#include "base/limits.h"

namespace gpuship {
namespace {

using Clock = std::chrono::steady_clock;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends = {-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ends = {-1, -1};
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  int reading_end() const { return static_cast<int>(reader.number()); }
  int writing_end() const { return static_cast<int>(writer.number()); }

  Descriptor reader;
  Descriptor writer;
};

std::optional<pid_t> spawn(std::vector<std::string> command, const Pipe& input, const Pipe& output,
                           const Pipe& errors) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.reading_end(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.writing_end(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.writing_end(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? std::optional(child) : std::nullopt;
}

void read_until_closed(const Pipe& output, const Pipe& errors, Clock::time_point end,
                       ChildResult& result) {
  std::array<pollfd, 2> pipes = {
      {{output.reading_end(), POLLIN, 0}, {errors.reading_end(), POLLIN, 0}}};
  std::string chunk(64 * kKiB, '\0');
  while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && Clock::now() < end) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now()).count();
    if (poll(pipes.data(), pipes.size(), static_cast<int>(std::max<std::int64_t>(left, 0))) <= 0)
      continue;
    for (pollfd& pipe : pipes) {
      if (pipe.revents == 0) continue;
      std::string& text = &pipe == pipes.data() ? result.output : result.errors;
      const ssize_t count = read(pipe.fd, chunk.data(), chunk.size());
      if (count <= 0) {
        pipe.fd = -1;
      } else if (text.size() < ChildResult::kMostOutput) {
        text.append(chunk, 0, static_cast<std::size_t>(count));
      }
    }
  }
}

}  // namespace

std::optional<ChildResult> run_child(const std::vector<std::string>& command,
                                     std::chrono::milliseconds deadline, std::string_view input) {
  const Clock::time_point end = Clock::now() + deadline;
  Pipe output;
  Pipe errors;
  Pipe given;
  if (!output.reader.valid() || !errors.reader.valid() || !given.reader.valid() ||
      !given.writer.write(Bytes(input).first(4 * kKiB)))
    return std::nullopt;
  given.writer = Descriptor();
  const std::optional<pid_t> child = spawn(command, given, output, errors);
  if (!child) return std::nullopt;
  output.writer = Descriptor();
  errors.writer = Descriptor();

  ChildResult result;
  read_until_closed(output, errors, end, result);
  int status = 0;
  while (waitpid(*child, &status, WNOHANG) == 0) {
    if (Clock::now() >= end) {
      result.timed_out = true;
      kill(-*child, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  // POSIX lets posix_spawn report a missing program this way instead, as it does under qemu-user.
  constexpr int kCannotExecute = 127;
  if (result.exit_code == kCannotExecute && result.output.empty() && result.errors.empty())
    return std::nullopt;
  return result;
}

}  // namespace gpuship
