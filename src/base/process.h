#pragma once

#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuship {

// Sets signal handling, the allocator and the stack size of threads. Call it first in main.
void prepare_process();

// As UTF-8, with the name of the program first.
std::vector<std::string> program_arguments(int count, char** words);

unsigned usable_cores();
// For the rest of the calling thread's life, it gives way where cores are short.
void lower_own_priority();
// Unset and empty are the same.
std::optional<std::string> environment_variable(const char* name);
// The same for one that holds a path, or a list of them.
std::optional<std::string> path_variable(const char* name);
std::vector<std::string> paths_in_variable(const char* name);
std::optional<std::string> home_folder();

// "x86-64" or "aarch64".
std::string_view own_cpu();
// In UTC, as "2027-06-30", which sorts as dates do.
std::string today();

bool is_terminal(std::FILE* stream);
inline constexpr unsigned kUsualColumns = 80;
unsigned terminal_columns(std::FILE* stream);

// For a library that writes to sockets. `work` must not throw.
void without_sigpipe(const std::function<void()>& work);

// After a write that failed: `gpuship list | head` should end quietly.
void end_if_reader_has_left();

// Writes to standard output; a failure, such as a full disk, throws CommandError.
void write_output(std::string_view text);
void write_diagnostic(std::string_view text);

}  // namespace gpuship
