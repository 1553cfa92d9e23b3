#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gpuship::triage {

// Cuts text into lines as it comes. A carriage return ends a piece too, which keeps the number of
// its line. Of a huge line only the start and the end are kept.
class LineCutter {
 public:
  using Visit = std::function<void(std::uint64_t number, std::string_view piece)>;
  explicit LineCutter(Visit visit) : visit_(std::move(visit)) {}

  void add(std::string_view text);
  // Returns the number of lines.
  std::uint64_t finish();

 private:
  void add_line(std::string_view text, bool ended);
  void hold(std::string_view text);
  void emit(std::string_view text);

  Visit visit_;
  std::string held_;
  std::uint64_t number_ = 1;
  bool line_has_piece_ = false;
  bool only_returns_ = false;
  bool started_ = false;
};

}  // namespace gpuship::triage
