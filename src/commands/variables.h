#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/reporter.h"

namespace gpuship {

using Variables = std::vector<std::pair<std::string, std::string>>;

// Lines that set them: for a shell, which on Windows is PowerShell, or as $GITHUB_ENV takes them.
std::string shell_variables(const Variables& variables);
std::string github_variables(const Variables& variables);

// Runs a command. `eval "$(gpuship ... --format env)"` drops its exit code and has that of the last
// line, so in that format a failure ends the output with a line that fails alike.
int run_for_eval(const Format& format, const std::function<int()>& command);

}  // namespace gpuship
