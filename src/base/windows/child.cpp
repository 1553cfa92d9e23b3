#include "base/child.h"

#include <array>
#include <mutex>
#include <thread>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/windows/win32.h"

namespace gpuship {
namespace {

using win32::handle_of;

struct Pipe {
  Pipe() {
    HANDLE reading = nullptr;
    HANDLE writing = nullptr;
    CreatePipe(&reading, &writing, nullptr, 64 * kKiB);
    reader = win32::owning(reading);
    writer = win32::owning(writing);
  }

  Descriptor reader;
  Descriptor writer;
};

// Windows would look in the current folder first, which may be the package that is checked.
std::optional<std::string> find_program(const std::string& name) {
  std::string file = lower_case(name).ends_with(".exe") ? name : name + ".exe";
  if (contains(file, "/")) return file;
  for (const std::string& folder : paths_in_variable("PATH")) {
    if (is_file(path_in(folder, file))) return path_in(folder, file);
  }
  return std::nullopt;
}

// As the C runtime splits it again: backslashes are doubled only in front of a quote.
std::wstring command_line(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& word : command) {
    line += line.empty() ? "\"" : " \"";
    std::size_t backslashes = 0;
    for (const char c : word) {
      if (c == '"') line.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      line += c;
    }
    line.append(backslashes, '\\') += '"';
  }
  return win32::wide(line);
}

// It closes the child's ends of the pipes. The job holds all that the child starts.
Descriptor start(const std::string& program, const std::vector<std::string>& command,
                 std::array<Descriptor, 3> ends, const Descriptor& job) {
  // A child inherits each handle that is marked so, and would keep another child's pipes open.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const Descriptor& end : ends)
    SetHandleInformation(handle_of(end), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  STARTUPINFOW streams{.cb = sizeof(streams),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = handle_of(ends[0]),
                       .hStdOutput = handle_of(ends[1]),
                       .hStdError = handle_of(ends[2])};
  PROCESS_INFORMATION child{};
  if (CreateProcessW(win32::wide(native_path(program)).c_str(), command_line(command).data(),
                     nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr, &streams,
                     &child) != 0) {
    AssignProcessToJobObject(handle_of(job), child.hProcess);
    ResumeThread(handle_of(win32::owning(child.hThread)));
  }
  ends = {};
  return win32::owning(child.hProcess);
}

void read_until_closed(const Descriptor& pipe, std::string& text) {
  std::vector<std::uint8_t> chunk(64 * kKiB);
  for (std::size_t count = chunk.size(); count == chunk.size();) {
    count = pipe.read(chunk).value_or(0);
    if (text.size() < ChildResult::kMostOutput) text += Bytes(chunk.data(), count).text();
  }
}

}  // namespace

std::optional<ChildResult> run_child(const std::vector<std::string>& command,
                                     std::chrono::milliseconds deadline, std::string_view input) {
  const std::optional<std::string> program = find_program(command.front());
  Pipe given;
  Pipe output;
  Pipe errors;
  if (!program || !output.reader.valid() || !errors.reader.valid() || !given.reader.valid() ||
      !given.writer.write(Bytes(input).first(4 * kKiB)))
    return std::nullopt;
  given.writer = Descriptor();
  const Descriptor job = win32::owning(CreateJobObjectW(nullptr, nullptr));
  const Descriptor child =
      start(*program, command,
            {std::move(given.reader), std::move(output.writer), std::move(errors.writer)}, job);
  if (!child.valid()) return std::nullopt;

  ChildResult result;
  std::thread of_output(read_until_closed, std::cref(output.reader), std::ref(result.output));
  std::thread of_errors(read_until_closed, std::cref(errors.reader), std::ref(result.errors));
  result.timed_out = WaitForSingleObject(handle_of(child), deadline.count()) == WAIT_TIMEOUT;
  if (DWORD code = 0; !result.timed_out && GetExitCodeProcess(handle_of(child), &code) != 0)
    result.exit_code = static_cast<int>(code);
  // What it left running would keep the pipes open.
  TerminateJobObject(handle_of(job), 1);
  TerminateProcess(handle_of(child), 1);
  of_output.join();
  of_errors.join();
  return result;
}

}  // namespace gpuship
