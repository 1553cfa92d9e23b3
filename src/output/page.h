#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuship {

inline constexpr std::size_t kPageWidth = 100;

using Sink = std::function<void(std::string_view)>;

enum class Style : std::uint8_t { plain, bold, faint, red, yellow, green, cyan };

struct Cell {
  std::string text;
  Style style = Style::plain;
};

enum class Align : std::uint8_t { left, right };

struct Column {
  std::string heading;
  Align align = Align::left;
};

using Cells = std::vector<Cell>;

struct Table {
  std::vector<Column> columns;
  std::vector<Cells> rows;
};

// Text for a terminal. Everything passes through as_shown(), so callers hand over names from the
// input as they are.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  void blank_line() { text_ += '\n'; }
  // One line, however long: a path or a kernel name must stay whole to be copied.
  void line(std::string_view text, Style style = Style::plain);
  // `label`, then `text` wrapped to the page with later lines indented by `indent`.
  void paragraph(const Cell& label, std::string_view text, std::size_t indent);
  // The last column wraps if it is on the left. Without headings there is no heading line.
  void table(const std::vector<Column>& columns, const std::vector<Cells>& rows,
             std::size_t indent = 0);

  // Hands over what was written since the last call.
  std::string take() { return std::exchange(text_, {}); }

 private:
  void paint(std::string_view safe, Style style);
  void wrap(std::string_view safe, std::size_t column, std::size_t indent);
  void end_line();

  bool colour_;
  std::string text_;
};

}  // namespace gpuship
