#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace gpuship {

// Sets signal handling, the allocator and the stack size of threads. Call it first in main.
void prepare_process();

unsigned usable_cores();
// For the rest of the calling thread's life, it gives way where cores are short.
void lower_own_priority();
// Unset and empty are the same.
std::optional<std::string> environment_variable(const char* name);

// "x86-64" or "aarch64".
std::string_view own_cpu();
// In UTC, as "2027-06-30", which sorts as dates do.
std::string today();

bool is_terminal(std::FILE* stream);
unsigned terminal_columns(std::FILE* stream);

// Writes to standard output; a failure, such as a full disk, throws CommandError.
void write_output(std::string_view text);
void write_diagnostic(std::string_view text);

}  // namespace gpuship
