#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compat/judgement.h"
#include "model/finding.h"
#include "output/page.h"
#include "scan/sizes.h"

// One page that needs no other file. Its style and script are data/report.html.
namespace gpuship {

// Where the page's script draws the treemap and the list of kernels.
inline constexpr std::string_view kExplorer = R"(<div id="explore"></div>)";

// Nothing for an empty text.
std::string html_element(std::string_view tag, std::string_view text);
std::string table_html(const Table& table, std::string_view kind = "");
// Files by GPUs. A cell that differs from `earlier` shows both verdicts.
std::string matrix_html(const compat::Verdicts& report, const compat::Verdicts* earlier = nullptr);
// Packages by GPUs, worst first.
std::string package_matrix_html(const compat::Verdicts& report);
// Behind a line that opens it.
std::string folded_html(std::string_view summary, const std::string& html);
std::string findings_html(const std::vector<Finding>& findings, const std::string& artifact);

// Symbols, sorted.
struct KernelMarks {
  std::span<const std::string_view> added;
  std::span<const std::string_view> removed;
  std::span<const std::string_view> stubbed;
};

enum class Detail : std::uint8_t { all, largest };

std::string html_page(const std::string& title, const std::string& body, const sizes::Report& sizes,
                      const KernelMarks& changes = {}, Detail detail = Detail::all);

}  // namespace gpuship
