#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuship::triage {

// A line without its colours, and without what CI systems and wrapping tools put in front of it.
struct Line {
  std::uint64_t number = 0;
  std::string_view text;  // and without spaces around it
  std::size_t indent = 0;
  unsigned stage = 0;        // BuildKit's "#7"
  bool flagged = false;      // by "##[error]"
  std::string_view english;  // if it is in another language
};

// The result may point into `storage`.
Line clean(std::uint64_t number, std::string_view raw, std::string& storage);

// What a line is by its form alone.
enum class Form : std::uint8_t {
  other,
  blank,
  progress,    // "[12/40] Building ..."
  command,     // "+ make"
  invocation,  // "gcc -c a.c", which names every word that a rule may look for
  warning,     // of a compiler
  backtrace,   // "In file included from", "note: in instantiation of"
  quote,       // "  12 | int x;"
};
Form form_of(std::string_view text);

// The same for two lines that differ only in numbers, addresses, folders and temporary names.
std::string signature_of(std::string_view text);

}  // namespace gpuship::triage
