#include "commands/variables.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/source_text.h"
#include "commands/command.h"

namespace gpuship {

std::string shell_variables(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables)
    text += kOnWindows ? fmt::format("$env:{} = {}\n", name, powershell_string(value))
                       : fmt::format("{}={}\n", name, posix_word(value));
  return text;
}

std::string github_variables(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    if (value.find_first_of("\r\n") != std::string::npos)
      throw CommandError("the value of {} has a line break", name);
    text += fmt::format("{}={}\n", name, value);
  }
  return text;
}

int run_for_eval(const Format& format, const std::function<int()>& command) {
  const auto pass_on = [&](int code) {
    if (code != kClean && format == kShellVariables && !is_terminal(stdout))
      write_output(kOnWindows ? fmt::format("throw 'gpuship ended with {}'\n", code)
                              : fmt::format("(exit {})\n", code));
    return code;
  };
  try {
    return pass_on(command());
  } catch (...) {
    pass_on(kIncomplete);
    throw;
  }
}

}  // namespace gpuship
