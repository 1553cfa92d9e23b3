#include "base/nested_path.h"

#include <fmt/format.h>

#include "base/text.h"

namespace gpuship {
namespace {

constexpr std::string_view kIntoArchive = "!";
constexpr std::string_view kSeparators = "/!";
constexpr std::size_t kNowhere = std::string_view::npos;

// The "!" of a Python version, as in "pkg-1!2.0-py3-none-any.whl".
bool is_epoch(std::string_view text, std::size_t mark) {
  const std::size_t dash = text.substr(0, mark).find_last_not_of("0123456789");
  return dash != kNowhere && dash + 1 < mark && text[dash] == '-' && mark + 1 < text.size() &&
         is_digit(text[mark + 1]);
}

// Many times as fast as find_last_of, which searches the set for each character.
std::size_t last_separator(std::string_view text) {
  std::size_t end = text.size();
  while (end > 0 && text[end - 1] != '/' && (text[end - 1] != '!' || is_epoch(text, end - 1)))
    --end;
  return end - 1;
}

}  // namespace

std::string NestedPath::of_member(std::string_view archive, std::string_view name) {
  return fmt::format("{}{}{}", archive, kIntoArchive, name);
}

std::string_view NestedPath::name() const {
  return text_.substr(last_separator(text_) + 1);
}

std::string_view NestedPath::parent() const {
  return text_.substr(0, last_separator(text_));
}

std::string_view NestedPath::archive() const {
  return text_.substr(0, text_.rfind(kIntoArchive));
}

std::string_view NestedPath::first_archive_below(std::string_view root) const {
  const std::size_t end = text_.find(kIntoArchive, root.size());
  return text_.starts_with(root) && end != kNowhere ? text_.substr(0, end) : "";
}

std::vector<std::string_view> NestedPath::levels() const {
  std::vector<std::string_view> all;
  for (std::size_t end = text_.size(); end != kNowhere && end > 0;
       end = text_.rfind(kIntoArchive, end - 1))
    all.push_back(text_.substr(0, end));
  return all;
}

std::vector<std::string_view> NestedPath::components() const {
  return split(text_, kSeparators);
}

std::string NestedPath::flattened() const {
  return replace_all(text_, kIntoArchive, "/");
}

std::string_view NestedPath::inside(std::string_view outer) const {
  std::string_view rest = text_;
  if (outer.empty() || !strip_prefix(rest, outer) || rest.empty()) return text_;
  if (outer.ends_with('/')) return rest;
  return contains(kSeparators, rest.substr(0, 1)) ? rest.substr(1) : text_;
}

}  // namespace gpuship
