#include "cli/manual.h"

#include <fmt/format.h>

#include "base/source_text.h"
#include "base/text.h"

namespace gpuship::cli {
namespace {

using Commands = std::vector<CommandHelp>;

std::string one_line(const std::string& text) {
  return replace_all(trim(text), "\n", " ");
}

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(one_line(text), "\\", "\\e"), "-", "\\-");
}

std::string man_page(const Commands& commands) {
  std::string text = R"(.TH GPUSHIP 1 "" "gpuship )" GPUSHIP_VERSION R"("
.SH NAME
gpuship \- tell which GPUs a package runs on, with no GPU at hand
.SH SYNOPSIS
.B gpuship
.I command
.RI [ options ]
.SH "EXIT STATUS"
0 if all is well; 1 for an error finding, or with \-\-strict a warning; 2 if the job could not be
done, or only in part.
.SH COMMANDS
)";
  for (const CommandHelp& command : commands) {
    text += fmt::format(".SS {}\n{}\n", command.name, roff(command.help));
    for (const FlagHelp& flag : command.flags) {
      text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(flag.names, ", ")),
                          roff(flag.value), roff(flag.help));
    }
  }
  return text;
}

std::string bash_completion(const Commands& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> flags;
    for (const FlagHelp& flag : command.flags) {
      if (!flag.is_operand()) flags.insert(flags.end(), flag.names.begin(), flag.names.end());
    }
    cases += fmt::format("      {}) words='{}' ;;\n", command.name, join(flags, " "));
  }
  return fmt::format(R"sh(_gpuship() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} words=
  if [ "$COMP_CWORD" = 1 ]; then
    words='{} --help --version'
  elif [[ $typed == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _gpuship gpuship
)sh",
                     join(names, " "), cases);
}

std::string zsh_flags(const CommandHelp& command) {
  std::string text;
  for (const FlagHelp& flag : command.flags) {
    if (flag.is_operand()) continue;
    const std::string help = replace_all(replace_all(one_line(flag.help), "[", "\\["), "]", "\\]");
    for (const std::string& name : flag.names)
      text += " \\\n    " + posix_word(fmt::format("*{}[{}]{}", name, help,
                                                   flag.value.empty() ? "" : ":value:_files"));
  }
  return text;
}

std::string zsh_completion(const Commands& commands) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names += "    " + posix_word(command.name + ":" + one_line(command.help)) + "\n";
    cases +=
        fmt::format("  {}) _arguments{} '*:file:_files' ;;\n", command.name, zsh_flags(command));
  }
  return fmt::format(R"sh(#compdef gpuship
if (( CURRENT == 2 )); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)sh",
                     names, cases);
}

std::string fish_completion(const Commands& commands) {
  std::string text;
  for (const CommandHelp& command : commands) {
    text += fmt::format("complete -c gpuship -f -n __fish_use_subcommand -a {} -d {}\n",
                        command.name, posix_word(one_line(command.help)));
    for (const FlagHelp& flag : command.flags) {
      if (flag.is_operand()) continue;
      text += fmt::format("complete -c gpuship -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : flag.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      text += fmt::format("{} -d {}\n", flag.value.empty() ? "" : " -r",
                          posix_word(one_line(flag.help)));
    }
  }
  return text;
}

}  // namespace

std::string generate(const std::string& kind, const Commands& commands) {
  if (kind == "man") return man_page(commands);
  if (kind == "bash") return bash_completion(commands);
  return kind == "zsh" ? zsh_completion(commands) : fish_completion(commands);
}

}  // namespace gpuship::cli
