#include "commands/abi/compare.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace gpuship::abi {
namespace {

// One side may call unsigned what the other calls signed.
bool same_bits(std::int64_t a, std::int64_t b, const Enum& header, const Enum& library) {
  constexpr unsigned kBits = 8;
  if (header.bytes != library.bytes || header.bytes == 0 || header.bytes >= sizeof(a))
    return a == b;
  const std::uint64_t mask = (std::uint64_t{1} << (header.bytes * kBits)) - 1;
  return ((static_cast<std::uint64_t>(a) ^ static_cast<std::uint64_t>(b)) & mask) == 0;
}

void judge_moved(const Enumerator& own, const Enumerator& theirs, const Enum& header,
                 const Enum& library, Clue& clue) {
  const EndMark mark = std::min(end_mark(own, header), end_mark(theirs, library));
  if (mark == EndMark::no) {
    clue.state = State::drift;
  } else if (mark == EndMark::perhaps) {
    clue.state = State::doubtful;
    clue.evidence = "which is harmless if it only marks the end of the list";
  } else {
    clue.evidence =
        fmt::format("it marks the end of the list, which the library has at {}", theirs.value);
  }
}

void judge_absent(const Enumerator& own, const Enum& header, const Enum& library, Clue& clue) {
  const Enumerator* meant = library.find(own.value);
  const Enumerator* twin = meant == nullptr ? nullptr : header.find(meant->name);
  if (end_mark(own, header) != EndMark::no || (twin != nullptr && twin->value == own.value)) {
    clue.evidence = "the library does not have this name";
  } else if (meant == nullptr || end_mark(*meant, library) != EndMark::no) {
    clue.state = State::doubtful;
    clue.evidence = "so the header seems newer than the library";
  } else {
    clue.state = lower_case(meant->name) == lower_case(own.name) ? State::confirmed : State::drift;
  }
}

}  // namespace

bool same_enum(const Enum& header, const Enum& library) {
  const bool named_alike = std::ranges::any_of(header.names, [&](const std::string& name) {
    return std::ranges::count(library.names, library.from_c ? last_name(name) : name) > 0;
  });
  return named_alike && std::ranges::any_of(header.enumerators, [&](const Enumerator& each) {
           return library.find(each.name) != nullptr;
         });
}

void compare(const Enum& header, const Enum& library, const std::string& path, Evidence& evidence) {
  for (const Enumerator& own : header.enumerators) {
    Clue clue{&own, State::unverified, Method::dwarf, path};
    const Enumerator* theirs = library.find(own.name);
    if (const Enumerator* meant = library.find(own.value)) clue.library_name = meant->name;
    if (theirs == nullptr) {
      judge_absent(own, header, library, clue);
    } else if (same_bits(own.value, theirs->value, header, library)) {
      clue = {&own, State::confirmed, Method::dwarf, path, own.name, own.value};
    } else {
      clue.library_value = theirs->value;
      judge_moved(own, *theirs, header, library, clue);
    }
    evidence.clues.push_back(std::move(clue));
  }
  for (const Enumerator& theirs : library.enumerators) {
    if (header.find(theirs.name) == nullptr && header.find(theirs.value) == nullptr)
      evidence.extras.push_back({theirs.value, theirs.name, path});
  }
}

}  // namespace gpuship::abi
