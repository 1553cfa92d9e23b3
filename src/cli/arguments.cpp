// The only file that knows CLI11, which is slow to compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/manual.h"
#include "cli/windows_paths.h"
#include "commands/reporter.h"

namespace gpuship::cli {
namespace {

constexpr unsigned kMostJobs = 1024;

// Gives a flag to the parser, by the type of its target.
struct OptionAdder {
  CLI::App& command;
  const Flag& flag;

  CLI::Option* operator()(bool* target) const {
    return command.add_flag(flag.names, *target, flag.help);
  }

  // An empty value must not pass for an absent flag.
  CLI::Option* operator()(std::optional<std::string>* target) const {
    return command.add_option_function<std::string>(
        flag.names, [target](const std::string& text) { *target = text; }, flag.help);
  }

  CLI::Option* operator()(std::string* target) const { return add(target); }

  CLI::Option* operator()(std::vector<std::string>* target) const {
    return add(target)->allow_extra_args(flag.takes_several || !flag.names.starts_with('-'));
  }

  CLI::Option* operator()(unsigned* target) const { return add_in_range(target); }
  CLI::Option* operator()(double* target) const { return add_in_range(target); }

  CLI::Option* operator()(std::uint64_t* target) const {
    return add(target)->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  }

  CLI::Option* operator()(Flag::Size size) const {
    const auto to_bytes = [](std::string& text) {
      const auto bytes = parse_size(text);
      if (!bytes) return why_no_size(text);
      text = std::to_string(*bytes);
      return std::string();
    };
    return add(size.bytes)->transform(CLI::Validator(to_bytes, ""));
  }

  CLI::Option* add(auto* target) const {
    return command.add_option(flag.names, *target, flag.help);
  }

  template <typename Number>
  CLI::Option* add_in_range(Number* target) const {
    if (!flag.range) return add(target);
    const auto [least, most] = *flag.range;
    return add(target)->check(
        CLI::Range(static_cast<Number>(least), static_cast<Number>(most)).description(""));
  }
};

void add_flags(CLI::App& command, const FlagSet& set) {
  for (const Flag& flag : set.flags) {
    CLI::Option* option = std::visit(OptionAdder{command, flag}, flag.target);
    if (!std::holds_alternative<bool*>(flag.target)) option->type_name(flag.value);
    if (flag.required) option->required();
    if (!flag.needs.empty()) option->needs(flag.needs);
    if (!flag.excludes.empty()) option->excludes(flag.excludes);
    if (!flag.variable.empty()) option->envname(flag.variable);
    if (!flag.group.empty()) option->group(flag.group);
  }
}

// CLI11 would put all that it knows of a flag between its name and its help.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(28);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0) return {};
    const std::string value = option->get_type_name();
    return (value.empty() ? "" : " " + value) + (option->get_expected_max() > 1 ? " ..." : "");
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (option->get_required() && option->nonpositional()) text += " (required)";
    if (!option->get_envname().empty()) text += "\nAlso the variable " + option->get_envname();
    return text;
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return replace_all(Formatter::make_help(app, std::move(name), mode), "\n\n\n", "\n\n");
  }
};

// `format` is for a command that has no --format of its own.
void add_common_flags(FlagSet& set, CommonFlags& flags, std::optional<std::string>& format) {
  set.add("--json", &flags.json, "Print one JSON object instead of text");
  if (std::ranges::count(set.flags, "--format", &Flag::names) == 0)
    add_format_flag(set, format, {kText, kJson});
  set.add("-j,--jobs", "N", &flags.jobs, "Threads to use (default: one for each core)").range = {
      0, kMostJobs};
  set.add("--catalog", "FILE", &flags.catalogs, "A TOML file that adds GPUs or driver releases")
      .variable = "GPUSHIP_CATALOG";
}

std::vector<CommandHelp> help_of(const CLI::App& app) {
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandHelp& help = commands.emplace_back(command->get_name(), command->get_description());
    for (const CLI::Option* option : command->get_options()) {
      const std::string names =
          option->get_name(option->get_positional(), !option->get_positional());
      const std::vector<std::string_view> parts = split(names, ",");
      help.flags.push_back({{parts.begin(), parts.end()},
                            option->get_items_expected_max() > 0 ? option->get_type_name() : "",
                            option->get_description()});
    }
  }
  return commands;
}

// After an unset variable, CLI11 would take the next flag for the value, and so drop that flag.
void refuse_flags_as_values(const CLI::App& command, const FlagSet& set,
                            const std::vector<std::string>& words) {
  const auto takes_any_text = [&](const std::string& word) {
    return std::ranges::any_of(set.flags, [&](const Flag& flag) {
      return flag.takes_any_text && split(flag.names, ",").front() == word;
    });
  };
  const auto option_in = [&](const std::string& word) {
    return word.starts_with('-') ? command.get_option_no_throw(word.substr(0, word.find('=')))
                                 : nullptr;
  };
  for (std::size_t at = 1; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    const CLI::Option* option = option_in(word);
    const std::size_t equals = word.find('=');
    if (option == nullptr || option->get_items_expected_max() == 0 || equals < word.size() - 1)
      continue;
    if (equals != std::string::npos) throw CommandError("{} has no value", word);
    if (++at == words.size()) break;
    const std::string& value = words[at];
    const bool looks_like_one = value.size() > 1 && value.starts_with('-') &&
                                !contains(value, " ") && !takes_any_text(word);
    if (looks_like_one || option_in(value) != nullptr)
      throw CommandError("{0} has no value, since {1} follows it; if that is meant, write {0}={1}",
                         "--" + option->get_lnames().front(), value);
  }
}

// CLI11 names what it did not expect, but not what was probably meant.
[[noreturn]] void refuse(CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  CLI::App& scope = chosen.empty() ? app : *chosen.front();
  const std::string help =
      chosen.empty() ? "gpuship --help" : "gpuship " + scope.get_name() + " --help";
  const std::vector<std::string> unexpected = app.remaining(true);
  if (unexpected.empty()) throw CommandError("{}; see `{}`", error.what(), help);

  std::vector<std::string> known;
  for (const CLI::App* command : scope.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : scope.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string word = unexpected.front().substr(0, unexpected.front().find('='));
  const char* kind = chosen.empty() ? "command" : "argument";
  const auto close = nearest(word, known);
  throw CommandError(
      "unknown {} \"{}\"; {}", word.starts_with('-') ? "option" : kind, word,
      close ? fmt::format("did you mean {}?", *close) : fmt::format("see `{}`", help));
}

}  // namespace

int run(std::vector<std::string> words) {
  CLI::App app("Tells you which GPUs your package runs on, with no GPU at hand.\n", "gpuship");
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "gpuship " GPUSHIP_VERSION, "Print the version");
  app.formatter(std::make_shared<HelpFormatter>());
  app.group("Commands");
  app.allow_windows_style_options(false);  // /tmp is a path there too
  app.footer("Exit codes: 0 clean, 1 findings, 2 the job could not be done, or only in part.");
  app.require_subcommand(0, 1);
  std::optional<std::string> generated;
  FlagSet own;
  own.add("--generate", "KIND", &generated,
          "Print the manual page or a completion: man, bash, zsh or fish");
  add_flags(app, own);

  CommonFlags common;
  std::optional<std::string> format;
  std::vector<Command> commands = all_commands();
  for (Command& command : commands) {
    add_common_flags(command.flags, common, format);
    CLI::App& parser = *app.add_subcommand(std::string(command.name), std::string(command.summary));
    add_flags(parser, command.flags);
    if (!command.flags.footer.empty()) parser.footer(command.flags.footer);
  }

  words.erase(words.begin());
  if (words.empty()) {
    write_diagnostic(app.help());
    return kIncomplete;
  }
  const auto named = std::ranges::find(commands, words.front(), &Command::name);
  if (named != commands.end()) {
    if (!named->refusal.empty()) throw CommandError("{}", named->refusal);
    // CLI11 would take what follows "--" for more operands.
    if (const auto dashes = std::ranges::find(words, "--");
        named->flags.after_dashes != nullptr && dashes != words.end()) {
      named->flags.after_dashes->assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    refuse_flags_as_values(*app.get_subcommand(words.front()), named->flags, words);
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse(app, error);
  }
  if (generated) {
    write_output(
        generate(one_of("--generate", *generated, {"man", "bash", "zsh", "fish"}), help_of(app)));
    return kClean;
  }
  if (app.get_subcommands().empty()) throw CommandError("name a command; see `gpuship --help`");
  if (format) common.json = chosen_format(common, format, {kText, kJson}) == kJson;
  const Command& command =
      *std::ranges::find(commands, app.get_subcommands().front()->get_name(), &Command::name);
  if (kOnWindows) take_windows_paths(command.flags);
  return command.run(common);
}

}  // namespace gpuship::cli
