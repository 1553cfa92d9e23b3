#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "commands/reporter.h"
#include "compat/catalog/catalog.h"

// Runs the target that GPUSHIP_FUZZ names.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace gpuship::fuzz {

// Each returns false for input that is another target's.
bool nvidia_code(Bytes input);
bool amd_code(Bytes input);
bool host_files(Bytes input);
bool archives(Bytes input);
bool rewriter(Bytes input);
bool dwarf(Bytes input);
bool logs(Bytes input);
bool saved_files(Bytes input);
bool typed_text(Bytes input);
bool loader_files(Bytes input);
bool remote_text(Bytes input);
bool cached_listings(Bytes input);

// Low, so that a bomb is refused within the fuzzer's own limits.
inline constexpr Limits kLimits{
    .depth = 3, .entries = 2000, .file_bytes = 4 * kMiB, .image_bytes = 4 * kMiB, .ratio = 8};

const catalog::Catalog& tables();
// A path with this content, until the next call.
std::string as_file(Bytes content);
// Aborts unless it holds.
void require(bool holds, std::string_view claim);

template <typename Answer>
void render_all(const Formats<Answer>& formats, const Answer& answer) {
  for (const Format& format : formats.offered()) {
    require(formats.render(format, answer, false).find('\x1b') == std::string::npos,
            "a report has no escape character");
  }
}

// Bad input may be refused in these ways, and in no other.
template <typename Read>
bool accepted(const Read& read) {
  try {
    read();
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const BudgetError&) {
    return false;
  } catch (const CommandError&) {
    return false;
  }
}

}  // namespace gpuship::fuzz
