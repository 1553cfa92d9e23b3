#include "commands/triage/last_output.h"

#include <algorithm>

#include "base/text.h"
#include "commands/triage/folding.h"

namespace gpuship::triage {
namespace {

bool is_heading(std::string_view text) {
  return split(text, " ").size() < 3 || text.ends_with(':');
}

}  // namespace

void LastOutput::restart(const Line& command) {
  count_ = 0;
  command_.line = command.number;
  command_.text = command.text;
}

void LastOutput::add(const Line& line) {
  // A progress bar draws over itself.
  if (count_ == 0 || at(count_ - 1).quoted.line != line.number) ++count_;
  Kept& kept = ring_.at((count_ - 1) % kKept);
  kept.quoted.line = line.number;
  kept.quoted.text = line.text;
  kept.paragraph = paragraph_;
}

std::optional<LastOutput::Telling> LastOutput::telling(const Rule& complaint,
                                                       std::size_t most) const {
  if (count_ == 0)
    return command_.line == 0 ? std::nullopt : std::optional(Telling{command_, {command_}});
  // A long message is read from its start.
  std::size_t first = count_ - std::min({count_, kNear, most});
  while (most > kNear && first > 0 && count_ - first < kKept &&
         at(first - 1).paragraph == at(first).paragraph)
    --first;
  if (count_ - first == kKept) first = count_ - kNear;
  std::size_t best = count_ - 1;
  bool complains = false;
  for (std::size_t index = count_; index-- > first;) {
    if (complains && at(index).paragraph != at(best).paragraph) break;
    if (!complaint.matches(at(index).quoted.text)) continue;
    best = index;
    complains = true;
  }
  while (best + 1 < count_ && at(best + 1).paragraph == at(best).paragraph &&
         is_heading(at(best).quoted.text))
    ++best;
  Telling telling{at(best).quoted, {}, complains};
  for (std::size_t index = first; index < count_; ++index) {
    if (at(index).paragraph == at(best).paragraph && index + 4 >= best && index <= best + kNear)
      telling.context.push_back(
          {at(index).quoted.line, abridged(at(index).quoted.text, kLongestQuoted)});
  }
  return telling;
}

}  // namespace gpuship::triage
