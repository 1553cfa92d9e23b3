#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/outputs.h"
#include "commands/flags.h"
#include "model/finding.h"
#include "output/page.h"

namespace gpuship {

struct Format {
  std::string_view name;
  std::string_view suffix;  // by which --save knows it; empty if it is not for saving
  bool is_json = false;
  bool precedes_text = false;

  bool operator==(const Format&) const = default;
};

inline constexpr Format kText{"text", ".txt"};
inline constexpr Format kJson{.name = "json", .suffix = ".json", .is_json = true};
inline constexpr Format kMarkdown{"markdown", ".md"};
inline constexpr Format kGithub{.name = "github", .precedes_text = true};
inline constexpr Format kSarif{"sarif", ".sarif"};
inline constexpr Format kHtml{"html", ".html"};
inline constexpr Format kShellVariables{"env"};
inline constexpr Format kGithubVariables{"github-env"};

// How one command writes its answer: as text, and in one other format for each row.
template <typename Answer>
struct Formats {
  struct Row {
    Format format;
    std::function<std::string(const Answer&)> render;
  };

  void (*write_text)(const Answer&, Page&);
  std::vector<Row> rows;

  std::vector<Format> offered() const {
    std::vector<Format> all = {kText};
    for (const Row& row : rows) all.push_back(row.format);
    return all;
  }

  std::string render(const Format& format, const Answer& answer, bool colour) const {
    std::string text;
    for (const Row& row : rows) {
      if (row.format == format) text = row.render(answer);
    }
    if (format != kText && !format.precedes_text) return text;
    Page page(colour);
    write_text(answer, page);
    return text + page.take();
  }
};

struct OutputFlags {
  std::optional<std::string> format;
  std::vector<std::string> saves;
};

void add_format_flag(FlagSet& set, std::optional<std::string>& format,
                     const std::vector<Format>& offered);
// With --save.
void add_output_flags(FlagSet& set, OutputFlags& flags, const std::vector<Format>& offered);

// Throws CommandError.
Format chosen_format(const CommonFlags& common, const std::optional<std::string>& typed,
                     const std::vector<Format>& offered);

// For a run that scans some of these paths, and reads the others and its catalogs.
Outputs outputs_beside(const CommonFlags& common,
                       std::initializer_list<std::vector<std::string>> inputs);

// Says so if it replaces a file.
void save(const Destination& destination, std::string_view text);

// Where a command's report goes. Made before the work, so that a bad flag fails at once.
class Reporter {
 public:
  // For a command that has text and JSON alone.
  explicit Reporter(const CommonFlags& common) : shown_(common.json ? kJson : kText) {}
  explicit Reporter(const Format& shown) : shown_(shown) {}
  Reporter(const CommonFlags& common, const OutputFlags& flags, const Outputs& outputs,
           const std::vector<Format>& offered);

  template <typename Answer>
  void write(const Formats<Answer>& formats, const Answer& answer) const {
    write(
        [&](const Format& format, bool colour) { return formats.render(format, answer, colour); });
  }

  const Format& shown() const { return shown_; }
  // Where the report is not what the user is looking at, exit 2 must not come without a word.
  bool is_seen() const;
  void complain_of_undone(const std::vector<Finding>& findings) const;
  bool wants(const Format& format) const;

 private:
  void write(const std::function<std::string(const Format&, bool colour)>& render) const;

  Format shown_;
  std::vector<std::pair<Format, Destination>> saves_;
};

}  // namespace gpuship
