#include "output/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/outside_text.h"
#include "base/text.h"
#include "base/unicode.h"

namespace gpuship {

void Page::line(std::string_view text, Style style) {
  paint(as_shown(text), style);
  end_line();
}

void Page::paragraph(const Cell& label, std::string_view text, std::size_t indent) {
  const std::string safe = as_shown(label.text);
  paint(safe, label.style);
  wrap(as_shown(text), display_width(safe), indent);
  end_line();
}

void Page::table(const std::vector<Column>& columns, const std::vector<Cells>& rows,
                 std::size_t indent) {
  constexpr std::size_t kGutter = 2;
  std::vector<Cells> lines;
  if (!columns.front().heading.empty()) {
    Cells& headings = lines.emplace_back();
    for (const Column& column : columns) headings.push_back({column.heading, Style::faint});
  }
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths(columns.size());
  for (Cells& row : lines) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      row[index].text = as_shown(row[index].text);
      widths[index] = std::max(widths[index], display_width(row[index].text));
    }
  }
  for (const Cells& row : lines) {
    text_.append(indent, ' ');
    std::size_t column = indent;
    for (std::size_t index = 0; index < row.size(); ++index) {
      const Cell& cell = row[index];
      const bool right = columns[index].align == Align::right;
      if (index + 1 == columns.size() && !right && cell.style == Style::plain) {
        wrap(cell.text, column, column);
        break;
      }
      const std::size_t padding = widths[index] - display_width(cell.text);
      text_.append(right ? padding : 0, ' ');
      paint(cell.text, cell.style);
      text_.append((right ? 0 : padding) + kGutter, ' ');
      column += widths[index] + kGutter;
    }
    end_line();
  }
}

void Page::paint(std::string_view safe, Style style) {
  constexpr std::array kCodes = {"", "1", "2", "1;31", "1;33", "1;32", "36"};
  if (colour_ && style != Style::plain) {
    text_ += fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(style)), safe);
  } else {
    text_ += safe;
  }
}

void Page::wrap(std::string_view safe, std::size_t column, std::size_t indent) {
  bool first = true;
  for (const std::string_view word : split(safe, " ")) {
    const std::size_t width = display_width(word);
    if (column > indent && column + (first ? 0 : 1) + width > kPageWidth) {
      end_line();
      text_.append(indent, ' ');
      column = indent;
    } else if (!first) {
      text_ += ' ';
      ++column;
    }
    text_ += word;
    column += width;
    first = false;
  }
}

void Page::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  // A line that starts with "::" is a command to GitHub Actions, and so is "##[" to other runners.
  const std::size_t start = text_.find_first_not_of(' ', text_.rfind('\n') + 1);
  if (start != std::string::npos) {
    const std::string_view line = std::string_view(text_).substr(start);
    if (line.starts_with("::") || contains(line, "##")) {
      const std::string defused =
          replace_all(replace_all(line, "##[", "#\\#["), "##vso[", "#\\#vso[");
      text_.replace(start, line.size(), (line.starts_with("::") ? "\\" : "") + defused);
    }
  }
  text_ += '\n';
}

}  // namespace gpuship
