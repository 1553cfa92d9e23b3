#include "formats/object/demangle.h"

#include <algorithm>
#include <csetjmp>
#include <optional>
#include <vector>

#include "base/limits.h"
#include "base/text.h"

// Keeps libiberty from declaring basename against glibc's own.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace gpuship::object {
namespace {

// libiberty takes about 80 bytes of stack for each character, and threads have 2 MiB.
constexpr std::size_t kLongestSymbol = 12 * kKiB;
// Back-references let a short symbol expand exponentially.
constexpr std::size_t kLongestName = 256 * kKiB;

struct Output {
  std::string text;
  std::jmp_buf too_long{};
};

void append(const char* piece, std::size_t length, void* opaque) {
  Output& output = *static_cast<Output*>(opaque);
  // The callback has no other way to stop the demangler, which holds nothing but stack.
  if (output.text.size() > kLongestName)
    std::longjmp(output.too_long, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  output.text.append(piece, length);
}

// libstdc++'s __cxa_demangle gives up at 1,024 characters, which most CUTLASS kernels exceed.
bool run_demangler(const char* symbol, Output& output) {
  if (setjmp(output.too_long) != 0) return false;  // NOLINT(modernize-avoid-setjmp-longjmp)
  return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                    &output) != 0;
}

// Takes "<length><text>" off the front.
std::optional<std::string_view> take_counted(std::string_view& rest, std::size_t separator = 0) {
  const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  const auto length = parse_number(rest.substr(0, digits));
  if (!length || digits + separator > rest.size() || *length > rest.size() - digits - separator) {
    return std::nullopt;
  }
  const std::string_view text = rest.substr(digits + separator, *length);
  rest.remove_prefix(digits + separator + text.size());
  return text;
}

// With -rdc, nvcc names a static kernel "__nv_static_<length>_<file id>_<symbol>".
std::string_view without_file_prefix(std::string_view symbol) {
  std::string_view rest = symbol;
  const bool prefixed =
      strip_prefix(rest, "__nv_static_") && take_counted(rest, 1) && strip_prefix(rest, "_");
  return prefixed ? rest : symbol;
}

bool is_identifier_character(char c) {
  return is_alphanumeric(c) || c == '_';
}

// CUB_200802_SM_800, THRUST_300001_SM_900_NS, _V_300001_SM_900, ROCPRIM_400000_NS.
bool has_release_number(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::size_t kLength = 6;
  const std::size_t first = name.find_first_of(kDigits);
  return first != std::string_view::npos && first > 0 && name[first - 1] == '_' &&
         std::min(name.find_first_not_of(kDigits, first), name.size()) >= first + kLength &&
         std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

// libcu++'s __4, and the usual v2 or v1_4.
bool is_version(std::string_view name) {
  return (strip_prefix(name, "__") || strip_prefix(name, "v") || strip_prefix(name, "_v") ||
          strip_prefix(name, "V")) &&
         !name.empty() && is_digit(name.front()) &&
         name.find_first_not_of("0123456789_") == std::string_view::npos;
}

bool changes_between_builds(std::string_view name) {
  return name.starts_with("_GLOBAL__N") || name.starts_with("_INTERNAL_") || is_version(name) ||
         has_release_number(name);
}

// Read from the symbol itself: the leading names are simple, and demangling is 100 times slower.
std::vector<std::string> leading_names(std::string_view symbol) {
  symbol = without_file_prefix(symbol);
  std::string_view rest = symbol;
  if (!strip_prefix(rest, "_Z")) return {std::string(symbol)};
  const bool nested = strip_prefix(rest, "N");
  std::vector<std::string> names;
  if (strip_prefix(rest, "St")) names.emplace_back("std");
  do {
    strip_prefix(rest, "L");
    const std::optional<std::string_view> name = take_counted(rest);
    if (!name) break;
    names.emplace_back(*name);
  } while (nested);
  if (names.empty()) names.emplace_back(symbol);
  return names;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string plain(without_file_prefix(symbol));
  Output output;
  if (plain.size() > kLongestSymbol || !run_demangler(plain.c_str(), output)) return plain;
  return std::move(output.text);
}

std::string family_name(std::string_view symbol) {
  std::vector<std::string> names = leading_names(symbol);
  const std::string last = names.back();
  names.pop_back();
  std::erase_if(names, changes_between_builds);
  names.push_back(last);
  return join(names, "::");
}

std::string stable_name(std::string_view symbol) {
  // Clang ends the name of a static -fgpu-rdc kernel with a hash of its source file.
  const std::string name =
      demangle(symbol.substr(0, std::min(symbol.find(".intern."), symbol.find(".static."))));
  std::string stable;
  for (std::string_view rest = name; !rest.empty();) {
    const auto length = std::ranges::find_if_not(rest, is_identifier_character) - rest.begin();
    const std::string_view word = rest.substr(0, std::max<std::ptrdiff_t>(length, 1));
    rest.remove_prefix(word.size());
    if (!changes_between_builds(word) || !strip_prefix(rest, "::")) stable += word;
  }
  return stable;
}

std::optional<LibraryKernel> library_kernel(std::string_view symbol) {
  const std::vector<std::string> names = leading_names(symbol);
  if (names.size() < 3 || !has_release_number(names[1])) return std::nullopt;
  return LibraryKernel{names.front() + "::" + names.back(), names[1]};
}

}  // namespace gpuship::object
