#pragma once

#include <string>
#include <vector>

#include "output/findings_text.h"

// For a pull request comment or a job summary.
namespace gpuship {

// GitHub takes comments of up to 65,536 characters, so lists are cut here.
inline constexpr std::size_t kMostMarkdownRows = 30;

// Text that renders as itself, on one line, and mentions nobody.
std::string markdown_text(std::string_view text);
std::string markdown_table(const Table& table);
// Notes join the findings that are `folded` away.
std::string findings_markdown(std::vector<Finding> findings, std::vector<Finding> folded,
                              const FindingsView& view);

}  // namespace gpuship
