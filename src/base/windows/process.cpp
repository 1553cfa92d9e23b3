#include "base/process.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <thread>

#include "base/windows/win32.h"

// The C runtime's own splitting, which is what callers quote for. No header declares it.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __wgetmainargs(int*, wchar_t***, wchar_t***, int expand_wildcards, int* new_mode);

namespace gpuship {
namespace {

HANDLE console_of(std::FILE* stream) {
  return GetStdHandle(stream == stderr ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
}

LONG WINAPI report_lost_view(EXCEPTION_POINTERS* fault) {
  if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_IN_PAGE_ERROR)
    return EXCEPTION_CONTINUE_SEARCH;
  write_diagnostic("gpuship: an input file became unreadable while it was being read\n");
  ExitProcess(2);
}

}  // namespace

void prepare_process() {
  // No dialog may wait for a click in a build.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
  AddVectoredExceptionHandler(0, report_lost_view);
  // --help goes through the C runtime, which would end its lines otherwise than the rest.
  _setmode(_fileno(stdout), _O_BINARY);
}

std::vector<std::string> program_arguments(int count, char** /*words*/) {
  wchar_t** words = nullptr;
  wchar_t** variables = nullptr;
  int new_mode = 0;
  __wgetmainargs(&count, &words, &variables, 0, &new_mode);
  std::vector<std::string> arguments;
  std::transform(words, words + count, std::back_inserter(arguments), win32::narrow);
  return arguments;
}

void lower_own_priority() {
  SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
}

unsigned usable_cores() {
  return std::max(1U, std::thread::hardware_concurrency());
}

std::optional<std::string> environment_variable(const char* name) {
  const std::optional<std::wstring> value = win32::filled_by([&](wchar_t* room, DWORD size) {
    return GetEnvironmentVariableW(win32::wide(name).c_str(), room, size);
  });
  return value ? std::optional(win32::narrow(*value)) : std::nullopt;
}

// A console that cannot be made to understand escape sequences gets plain text.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return environment_variable("TERM") != "dumb" && GetConsoleMode(console_of(stream), &mode) != 0 &&
         SetConsoleMode(console_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

unsigned terminal_columns(std::FILE* stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(console_of(stream), &screen) == 0) return kUsualColumns;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

void without_sigpipe(const std::function<void()>& work) {
  work();
}

void end_if_reader_has_left() {
  constexpr UINT kAsBySigpipe = 141;
  const DWORD code = GetLastError();
  if (code == ERROR_NO_DATA || code == ERROR_BROKEN_PIPE || code == ERROR_PIPE_NOT_CONNECTED)
    ExitProcess(kAsBySigpipe);
}

}  // namespace gpuship
