#include "commands/abi/caller.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/data_files.h"
#include "base/files.h"
#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr std::size_t kMostPrinted = 4096;
constexpr std::size_t kMostPrograms = 24;
constexpr std::string_view kReady = "ready\n";

std::string table_of(const std::vector<const Function*>& functions) {
  std::string declarations;
  std::string rows;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (functions[index]->member->shared) continue;
    const std::string& symbol = functions[index]->symbol;
    declarations += fmt::format("void gpuship_{}() __asm__(\"{}\");\n", index, symbol);
    rows += fmt::format("{{\"{}\", gpuship_{}}}, ", symbol, index);
  }
  return fmt::format(
      "{}const gpuship_caller::Entry gpuship_caller::functions[] = {{{}{{0, 0}}}};\n", declarations,
      rows);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  text = trim(text);
  const std::string shown = text.size() > kLongest
                                ? "..." + std::string(text.substr(text.size() - kLongest))
                                : std::string(text);
  return '"' + replace_all(shown, "\n", " ") + '"';
}

template <typename Key>
auto group_by(const std::vector<const Function*>& functions, const Key& key) {
  std::map<std::string, std::vector<const Function*>> groups;
  for (const Function* function : functions) groups[key(*function->member)].push_back(function);
  return groups;
}

}  // namespace

bool Answer::crashed() const {
  return end == End::stopped && (number == SIGSEGV || number == SIGBUS);
}

std::string Answer::in_words() const {
  if (returned_text()) return "returns " + in_quotes(text);
  if (end == End::threw) return text.empty() ? "throws" : "throws " + in_quotes(text);
  if (end == End::timed_out) return "does not return in time";
  std::string words = "returns an object";
  if (end == End::number) words = fmt::format("returns {}", static_cast<std::int32_t>(number));
  if (end == End::stopped) words = number == 0 ? "exits" : fmt::format("dies of signal {}", number);
  return trim(printed).empty() ? words : fmt::format("prints {} and {}", in_quotes(printed), words);
}

std::optional<ChildResult> Caller::run(const Callable& function, const Words& more) const {
  Words command = {function.program, compiler_.scratch().path(), function.library, function.symbol};
  command.insert(command.end(), more.begin(), more.end());
  return run_child(command, deadline_);
}

bool Caller::starts(const Callable& function) {
  const std::optional<ChildResult> result = run(function, {});
  if (result && result->output == kReady) return true;
  add_once(troubles_, "the probe does not start: " +
                          (result ? first_error(*result) : "TMPDIR may forbid running programs"));
  return false;
}

std::optional<Callable> Caller::prepare(const std::string& source, const Words& inputs,
                                        const Words& flags, const std::string& symbol) {
  Callable callable{.program = compiler_.scratch().new_name(".run"), .symbol = symbol};
  // What the called function does not need may be missing, and only a program at a fixed address
  // loads in spite of that.
  Words extra = flags;
  extra.insert(extra.end(),
               {"-O0", "-g0", "-fexceptions", "-frtti", "-fsigned-char", "-no-pie",
                "-Wl,--unresolved-symbols=ignore-all", "-pthread", "-ldl", "-o", callable.program});
  const ChildResult built =
      compiler_.build(std::string(data_file("data/caller.cpp")) + source, inputs, extra);
  if (built.succeeded()) return callable;
  add_once(troubles_, "the probe cannot be built: " +
                          replace_all(first_error(built), compiler_.scratch().path() + "/", ""));
  return std::nullopt;
}

bool Caller::prepare_together(const std::vector<const Function*>& functions,
                              std::map<const Function*, Callable>& ready) {
  const Member& member = *functions.front()->member;
  const std::string file = real_path(member.file);
  auto callable = member.shared ? prepare(table_of(functions), {}, {}, functions.front()->symbol)
                                : prepare(table_of(functions), {file}, {"-DGPUSHIP_STUBS"},
                                          functions.front()->symbol);
  if (!callable) return false;
  if (member.shared) callable->library = file;
  if (!starts(*callable)) return false;
  for (const Function* function : functions) {
    ready[function] = {callable->program, callable->library, function->symbol,
                       contains(function->symbol, "B5cxx11")};
  }
  return true;
}

std::map<const Function*, Callable> Caller::prepare(const std::vector<const Function*>& functions) {
  std::map<const Function*, Callable> ready;
  for (const auto& [file, of_file] : group_by(functions, [](const Member& m) { return m.file; })) {
    if (prepare_together(of_file, ready)) continue;
    // One member's constructors need not spoil the others.
    const auto members = group_by(of_file, [](const Member& member) { return member.path; });
    std::size_t programs = 0;
    for (const auto& [path, of_member] : members) {
      if (members.size() > 1 && programs++ < kMostPrograms) prepare_together(of_member, ready);
    }
  }
  return ready;
}

Answer Caller::call(const Callable& function, const std::vector<Argument>& arguments) const {
  Words words = {function.returns_in_memory ? "memory" : "registers"};
  for (const auto& [value, by_reference] : arguments)
    words.push_back(fmt::format("{}{}", by_reference ? "&" : "", value));
  const std::optional<ChildResult> result = run(function, words);
  if (!result) return {};
  Answer answer{.end = result->timed_out ? Answer::End::timed_out : Answer::End::stopped,
                .number = result->signal,
                .printed = result->errors.substr(0, kMostPrinted)};
  std::string_view output = result->output;
  if (!strip_prefix(output, kReady) || !contains(output, "\n")) return answer;
  const std::vector<std::string_view> head = split(output.substr(0, output.find('\n')), " ");
  constexpr std::array<std::string_view, 6> kEnds = {"number", "pointer", "view",
                                                     "string", "object",  "threw"};
  const auto* const end = head.size() == 2 ? std::ranges::find(kEnds, head[0]) : kEnds.end();
  if (end == kEnds.end()) return answer;
  answer.end = static_cast<Answer::End>(end - kEnds.begin());
  answer.number = static_cast<std::int64_t>(parse_number(head[1]).value_or(0));
  answer.text = output.substr(output.find('\n') + 1, kMostPrinted);
  return answer;
}

}  // namespace gpuship::abi
