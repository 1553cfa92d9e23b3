#include "commands/triage/clean.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr char kEscape = '\x1b';

// Of the sequence at the start of `text`.
std::size_t escape_length(std::string_view text) {
  if (text.size() < 2) return text.size();
  // Jenkins hides its notes as concealed text.
  if (text.starts_with("\x1b[8mha:")) return std::min(text.find(kEscape, 1), text.size());
  if (text[1] == '[') {
    std::size_t at = 2;
    while (at < text.size() && text[at] >= ' ' && text[at] <= '?') ++at;
    return std::min(at + 1, text.size());
  }
  if (text[1] == ']' || text[1] == '_') {
    const std::size_t end = text.find_first_of("\a\x1b", 2);
    return end == kNowhere ? text.size() : end + (text[end] == '\a' ? 1 : 0);
  }
  return text[1] == '(' ? std::min<std::size_t>(3, text.size()) : 2;
}

// NULs are what is left of UTF-16 that was appended to other text.
std::string_view without_controls(std::string_view raw, std::string& storage) {
  if (raw.find(kEscape) == kNowhere && raw.find('\0') == kNowhere) return raw;
  storage.clear();
  while (!raw.empty()) {
    const std::size_t escape = std::min(raw.find(kEscape), raw.size());
    storage += raw.substr(0, escape);
    raw.remove_prefix(escape);
    raw.remove_prefix(escape_length(raw));
  }
  std::erase(storage, '\0');
  return storage;
}

// In `form`, 9 is any digit.
inline bool has_form(std::string_view text, std::string_view form) {
  return text.size() >= form.size() &&
         std::equal(form.begin(), form.end(), text.begin(),
                    [](char wanted, char c) { return wanted == '9' ? is_digit(c) : wanted == c; });
}

std::size_t digits_at(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && is_digit(text[end])) ++end;
  return end - at;
}

bool strip_time(std::string_view& text) {
  std::string_view rest = text;
  const bool bracket = strip_prefix(rest, "[");
  if (rest.empty() || !is_digit(rest.front())) return false;
  if (has_form(rest, "9999-99-99T") || has_form(rest, "9999-99-99 ")) rest.remove_prefix(11);
  if (!has_form(rest, "99:99:99")) return false;
  rest.remove_prefix(8);
  if (strip_prefix(rest, ".") || strip_prefix(rest, ",")) rest.remove_prefix(digits_at(rest, 0));
  if (has_form(rest, "+99:99") || has_form(rest, "-99:99")) rest.remove_prefix(6);
  const bool zone = strip_prefix(rest, "Z");
  if (bracket && !strip_prefix(rest, "]")) return false;
  if (!rest.empty() && !strip_prefix(rest, " ")) return false;
  // GitLab's stream: "01O ", "00E+".
  if (zone && (has_form(rest, "99O") || has_form(rest, "99E")))
    rest.remove_prefix(std::min<std::size_t>(4, rest.size()));
  text = rest;
  return true;
}

// `gh run view --log` puts the job and the step before the time.
void strip_job_and_step(std::string_view& text) {
  const std::size_t first = text.substr(0, 200).find('\t');
  const std::size_t second = first == kNowhere ? kNowhere : text.find('\t', first + 1);
  if (second == kNowhere) return;
  std::string_view rest = text.substr(second + 1);
  strip_prefix(rest, "\xEF\xBB\xBF");
  if (has_form(rest, "9999-99-99T") && strip_time(rest)) text = rest;
}

// "#7 51.70 ".
unsigned strip_stage(std::string_view& text) {
  const std::size_t digits = text.starts_with('#') ? digits_at(text, 1) : 0;
  if (digits == 0 || digits > 4 || !text.substr(digits + 1).starts_with(' ')) return 0;
  const auto stage = static_cast<unsigned>(parse_number(text.substr(1, digits)).value_or(0));
  text.remove_prefix(digits + 2);
  const std::size_t seconds = digits_at(text, 0);
  if (seconds > 0 && text.substr(seconds).starts_with('.')) {
    text.remove_prefix(seconds + 1 + digits_at(text, seconds + 1));
    strip_prefix(text, " ");
  }
  return stage;
}

// The frames that rattler-build, pixi and pip draw count as indentation.
void strip_frame(std::string_view& text) {
  for (std::string_view bare = trim(text); strip_prefix(bare, "│"); bare = trim(text)) text = bare;
}

// "12>" of MSBuild, "3: " of `ctest -V`, "[rank0]: " of torchrun, "DEBUG util.py:446:  " of mock,
// "warning: a-sys@0.1.0: " of cargo.
void strip_tool_prefix(std::string_view& text) {
  constexpr std::array<std::string_view, 10> kPrefixes = {
      "npm ERR! ", "npm error ", "gyp ERR! ", "cargo:warning=", "[exec] ",
      "[INFO] ",   "[info] ",    "[build] ",  "DEBUG ",         "DEBUG: "};
  const std::string_view bare = text.substr(std::min(text.find_first_not_of(' '), text.size()));
  if (bare.empty()) return;
  const std::size_t digits = digits_at(bare, 0);
  if (digits > 0 && digits < 5 &&
      (bare.substr(digits).starts_with('>') || bare.substr(digits).starts_with(": "))) {
    text = bare.substr(digits + 1);
  } else if (bare.starts_with("[rank") || bare.starts_with("DEBUG util.py:")) {
    const std::size_t colon = bare.find(": ");
    if (colon < 24) text = bare.substr(colon + 2);
  } else if (std::string_view rest = bare; strip_prefix(rest, "warning: ")) {
    const std::string_view crate = rest.substr(0, rest.find(' '));
    if (crate.ends_with(':') && contains(crate, "@")) text = rest.substr(crate.size());
  } else if (contains("ngcD[", bare.substr(0, 1))) {
    for (const std::string_view prefix : kPrefixes) {
      if (strip_prefix(rest, prefix)) text = rest;
    }
  }
}

// PowerShell puts a program's name before the first line of its standard error.
void strip_program_name(std::string_view& text) {
  const std::size_t end = text.substr(0, 24).find(' ');
  if (end == kNowhere || !text.substr(end).starts_with(" : ")) return;
  std::string_view name = text.substr(0, end);
  strip_suffix(name, ".exe");
  constexpr std::array<std::string_view, 9> kPrograms = {"cmake", "ninja", "python", "pip",   "uv",
                                                         "nvcc",  "ctest", "cargo",  "docker"};
  const std::string_view rest = text.substr(end + 3);
  if (std::ranges::count(kPrograms, name) > 0 && !rest.starts_with("Depends")) text = rest;
}

bool is_progress(std::string_view text) {
  if (!strip_prefix(text, "[")) return false;
  const std::size_t end = text.substr(0, 24).find(']');
  if (end == kNowhere || end < 3) return false;
  const std::string_view inside = text.substr(0, end);
  return inside.find_first_not_of("0123456789 /%,of") == kNowhere &&
         inside.find_first_of("/%f") != kNowhere;
}

bool is_quote(std::string_view text) {
  const std::size_t digits = digits_at(text, 0);
  return text.starts_with("| ") || text == "|" ||
         (digits > 0 && text.substr(digits).starts_with(" |"));
}

// By its compiler's name, or by its many flags.
bool is_invocation(std::string_view text) {
  constexpr std::array<std::string_view, 9> kCompilers = {
      "cc", "gcc", "g++", "c++", "clang", "clang++", "nvcc", "hipcc", "gfortran"};
  const std::string_view start = text.substr(0, 400);
  if (!contains(start, " -") || contains(start, ": ")) return false;
  if (text.size() >= 200 && std::ranges::count(start, '-') >= 8) return true;
  std::string_view program = start.substr(0, start.find(' '));
  program = program.substr(0, program.find_last_not_of("0123456789.-") + 1);
  return std::ranges::count(kCompilers, program.substr(program.find_last_of("/-") + 1)) > 0;
}

// By the first word after a colon that says what kind of diagnostic it is.
Form diagnostic_form(std::string_view text) {
  for (std::size_t colon = text.find(": "); colon != kNowhere; colon = text.find(": ", colon + 2)) {
    const std::string_view rest = text.substr(colon + 2);
    if (rest.starts_with("warning") || rest.starts_with("remark") || rest.starts_with("WARNING:") ||
        rest.starts_with("Warning:"))
      return Form::warning;
    if (rest.starts_with("note") || rest.starts_with("  required ") ||
        rest.starts_with("  recursively ") || rest.starts_with("In ") || rest.starts_with("  in "))
      return Form::backtrace;
    if (rest.starts_with("error") || rest.starts_with("Error") || rest.starts_with("fatal"))
      return Form::other;
    const std::string_view before = text.substr(0, colon);
    if (before.ends_with("Warning") || before.ends_with("warning ") || before.ends_with("warning"))
      return Form::warning;
    if (before.ends_with("rror") || before.ends_with("  ")) break;
  }
  return Form::other;
}

}  // namespace

// Here and in the other code that sees every line, GCC would otherwise call starts_with, and strlen
// on its literal.
[[gnu::flatten]] Line clean(std::uint64_t number, std::string_view raw, std::string& storage) {
  std::string_view text = without_controls(raw, storage);
  strip_prefix(text, "\xEF\xBB\xBF");
  if (!strip_time(text)) strip_job_and_step(text);
  Line line{.number = number, .stage = strip_stage(text)};
  strip_time(text);
  line.flagged = strip_prefix(text, "##[error]");
  // As it is copied from GitHub's page.
  if (text.starts_with("Error: Process completed with exit code")) line.flagged = true;
  if (!line.flagged && (text.starts_with("::error::") || text.starts_with("::error "))) {
    line.flagged = true;
    text.remove_prefix(std::min(text.size(), std::min(text.find("::", 2), text.size()) + 2));
  }
  strip_program_name(text);
  strip_frame(text);
  strip_tool_prefix(text);
  line.text = trim(text);
  line.indent = line.text.empty() ? 0 : static_cast<std::size_t>(line.text.data() - text.data());
  return line;
}

[[gnu::flatten]] Form form_of(std::string_view text) {
  if (text.empty()) return Form::blank;
  if (is_progress(text)) return Form::progress;
  if (is_quote(text)) return Form::quote;
  const std::size_t pluses = text.find_first_not_of('+');
  if (pluses > 0 && pluses != kNowhere && text[pluses] == ' ' && !text.ends_with("+++"))
    return Form::command;
  if (text.starts_with("$ ")) return Form::command;
  if (text.starts_with("##[warning]")) return Form::warning;
  if (text.starts_with("In file included from ") || text.starts_with("instantiation of \"") ||
      text.starts_with("detected during") || text.starts_with("inlined from ") ||
      (text.starts_with("from ") && (text.ends_with(',') || text.ends_with(':'))))
    return Form::backtrace;
  return is_invocation(text) ? Form::invocation : diagnostic_form(text);
}

std::string signature_of(std::string_view text) {
  constexpr std::size_t kLongest = 300;
  std::string signature;
  std::size_t word = 0;  // where the current one starts in the signature
  for (std::size_t at = 0; at < text.size() && signature.size() < kLongest; ++at) {
    const char c = text[at];
    const bool in_name = at > 0 && (is_letter(text[at - 1]) || text[at - 1] == '_');
    if (c == '/' || c == '\\') {
      signature.resize(word);
    } else if ((c == 't' && text.substr(at).starts_with("tmpxft_")) || (is_digit(c) && !in_name)) {
      // sm_90 keeps its number; a line, a time and 0x7f3a do not.
      while (at + 1 < text.size() && (is_alphanumeric(text[at + 1]) ||
                                      (c == 't' && contains("_-", text.substr(at + 1, 1)))))
        ++at;
      signature += '#';
    } else if (!is_space(c) || !signature.ends_with(' ')) {
      signature += c;
      while (is_digit(c) && at + 1 < text.size() && is_digit(text[at + 1])) signature += text[++at];
      if (c == ' ' || c == '\'' || c == '"') word = signature.size();
    }
  }
  return signature;
}

}  // namespace gpuship::triage
