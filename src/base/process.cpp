#include "base/process.h"

#include <chrono>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/platform.h"

namespace gpuship {

std::optional<std::string> path_variable(const char* name) {
  const std::optional<std::string> value = environment_variable(name);
  return value ? std::optional(with_slashes(*value)) : std::nullopt;
}

std::vector<std::string> paths_in_variable(const char* name) {
  return split_paths(environment_variable(name).value_or(""));
}

std::optional<std::string> home_folder() {
  return path_variable(kOnWindows ? "USERPROFILE" : "HOME");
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

void write_output(std::string_view text) {
  static const Descriptor output = Descriptor::standard_output();
  if (output.write(Bytes(text))) return;
  end_if_reader_has_left();
  throw CommandError("cannot write to standard output: {}", last_system_error());
}

void write_diagnostic(std::string_view text) {
  static const Descriptor errors = Descriptor::standard_error();
  errors.write(Bytes(text));
}

}  // namespace gpuship
