#pragma once

#include <string>
#include <string_view>
#include <vector>

// Users' text on its way into C++ source or a shell command, where it must stay text.
namespace gpuship {

bool is_identifier(std::string_view text);
// In capitals, with an underscore for all else.
std::string macro_name(std::string_view text);
// For a // comment.
std::string comment_text(std::string_view text);
// With its quotes.
std::string string_literal(std::string_view text);
// Quoted only where the shell needs it. That of users is PowerShell on Windows.
std::string shell_word(std::string_view text);
std::string shell_command(std::vector<std::string> words);
std::string posix_word(std::string_view text);
std::string powershell_word(std::string_view text);
// For the right side of an assignment.
std::string powershell_string(std::string_view text);

}  // namespace gpuship
