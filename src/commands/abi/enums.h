#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuship::abi {

inline constexpr std::string_view kUnnamed = "(unnamed)";

struct Enumerator {
  std::string name;
  std::int64_t value = 0;

  bool operator==(const Enumerator&) const = default;
};

// In their order of declaration. Of several with one value, `find` gives the first.
class Enumerators {
 public:
  Enumerators() = default;
  explicit Enumerators(std::vector<Enumerator> all);

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  const Enumerator& front() const { return all_.front(); }
  const Enumerator* find(std::string_view name) const;
  const Enumerator* find(std::int64_t value) const;

  bool operator==(const Enumerators& other) const { return all_ == other.all_; }

 private:
  std::vector<Enumerator> all_;
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::map<std::int64_t, std::size_t> by_value_;
};

struct Enum {
  std::vector<std::string> names;  // qualified: its own, then those of its typedefs
  Enumerators enumerators;
  unsigned bytes = 0;
  bool from_c = false;  // where a struct is no scope
  std::string file;
  unsigned line = 0;

  const std::string& name() const { return names.front(); }
  const Enumerator* find(std::string_view enumerator) const { return enumerators.find(enumerator); }
  const Enumerator* find(std::int64_t value) const { return enumerators.find(value); }
  // As C++ source would write the type, and one of its enumerators.
  std::string type_in_source() const;
  std::string in_source(const Enumerator& enumerator) const;
};

// What follows the last "::".
std::string_view last_name(std::string_view qualified);
// Whether `typed` is `qualified`, or its end after a "::".
bool is_called(std::string_view qualified, std::string_view typed);
bool is_called(const Enum& type, std::string_view typed);

// An enumerator that marks the end of the list, and so moves whenever a library adds another.
enum class EndMark : std::uint8_t { no, perhaps, yes };
EndMark end_mark(const Enumerator& enumerator, const Enum& type);

// The header's values, eight after the largest, and none that the type cannot hold.
std::vector<std::int64_t> values_to_try(const Enum& type);
// Two values that no library is likely to know; fewer if the type has no room for them.
std::vector<std::int64_t> far_values(const Enum& type);

}  // namespace gpuship::abi
