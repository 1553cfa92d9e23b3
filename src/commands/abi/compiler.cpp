#include "commands/abi/compiler.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr std::chrono::minutes kDeadline{10};

// Flags copied from a build would write into that build's files.
Words without_outputs(const Words& flags) {
  Words kept;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    const std::string& flag = flags[index];
    if (flag == "-o" || flag == "-MF" || flag == "-MT" || flag == "-MQ") {
      ++index;
    } else if (flag != "-c" && flag != "-shared" && !flag.starts_with("-M")) {
      kept.push_back(flag);
    }
  }
  return kept;
}

Words without_language(const Words& flags) {
  Words kept;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    const std::string& flag = flags[index];
    if (flag == "-x") ++index;
    const bool c_standard = flag.starts_with("-std=") && !contains(flag, "++");
    if (!flag.starts_with("-x") && !c_standard) kept.push_back(flag);
  }
  return kept;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

}  // namespace

Compiler::Compiler(const std::string& command, const Words& flags, const ScratchFolder& scratch)
    : flags_(without_outputs(flags)), scratch_(scratch) {
  // CXX may be "ccache g++", but a path may have a space too.
  if (is_file(command)) {
    command_ = {command};
  } else {
    for (const std::string_view word : split(command, " \t")) command_.emplace_back(word);
  }
  if (command_.empty()) throw CommandError("--compiler is empty");
}

std::string Compiler::save(const std::string& source) const {
  std::string path = scratch_.new_name(".cpp");
  write_file(path, Bytes(source));
  return path;
}

ChildResult Compiler::start(const Words& arguments) const {
  Words command = command_;
  append(command, arguments);
  auto result = run_child(command, kDeadline);
  if (!result) {
    throw CommandError("cannot start the compiler \"{}\"; name yours with --compiler",
                       command_.front());
  }
  return std::move(*result);
}

ChildResult Compiler::run(const std::string& source, const Words& extra) const {
  Words arguments = flags_;
  append(arguments, extra);
  append(arguments, {"-w", "-fdiagnostics-color=never", save(source)});
  return start(arguments);
}

ChildResult Compiler::build(const std::string& source, const Words& inputs,
                            const Words& extra) const {
  Words arguments = {save(source)};
  append(arguments, inputs);
  append(arguments, without_language(flags_));
  append(arguments, extra);
  append(arguments, {"-w", "-fdiagnostics-color=never"});
  return start(arguments);
}

std::string first_error(const ChildResult& result) {
  if (result.timed_out) return "it did not end in time";
  const std::vector<std::string_view> lines = split(result.errors, "\r\n");
  const auto found = std::ranges::find_if(lines, [](std::string_view line) {
    return contains(line, "error") || contains(line, "ld: ");
  });
  if (found != lines.end()) return std::string(trim(*found));
  if (!lines.empty()) return std::string(trim(lines.front()));
  return result.exit_code ? fmt::format("exit code {}", *result.exit_code)
                          : fmt::format("signal {}", result.signal);
}

}  // namespace gpuship::abi
