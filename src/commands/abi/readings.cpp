#include "commands/abi/readings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace gpuship::abi {
namespace {

enum class Source : std::uint8_t { returned, thrown, printed };
using WordSet = std::set<std::string_view>;

std::string_view text_of(const Answer& answer, Source source) {
  if (source == Source::printed) return answer.printed;
  const bool wanted =
      source == Source::thrown ? answer.end == Answer::End::threw : answer.returned_text();
  return wanted ? std::string_view(answer.text) : std::string_view();
}

bool is_number(std::string_view atom) {
  return std::ranges::all_of(atom, is_digit);
}

// Numbers in a text are mostly the value itself, a line, a time or an address.
std::string outcome(const Answer& answer) {
  const bool numbered = answer.end == Answer::End::number || answer.end == Answer::End::stopped;
  std::string words = fmt::format("{} {}", static_cast<int>(answer.end),
                                  numbered ? static_cast<std::int32_t>(answer.number) : 0);
  const std::string said = answer.text + ' ' + answer.printed;
  for (const std::string_view atom : atoms_of(said)) {
    if (!is_number(atom)) words += ' ' + std::string(atom);
  }
  return words;
}

WordSet words_in(std::string_view text) {
  const Atoms atoms = atoms_of(text);
  return {atoms.begin(), atoms.end()};
}

// The words of the default answer, and those that all other answers have in common.
WordSet frame_of(const Sweep& sweep, Source source) {
  WordSet frame;
  // Far values that disagree have read past a table, and may have hit a name.
  if (sweep.far.size() == 2 &&
      outcome(sweep.far.begin()->second) == outcome(sweep.far.rbegin()->second))
    frame = words_in(text_of(sweep.far.begin()->second, source));
  std::set<WordSet> distinct;
  for (const auto& [value, answer] : sweep.answers) {
    WordSet words = words_in(text_of(answer, source));
    const bool says_more = std::ranges::any_of(words, [&](std::string_view word) {
      return !frame.contains(word) && word != std::to_string(value);
    });
    if (says_more) distinct.insert(std::move(words));
  }
  if (distinct.size() < 2) return frame;
  for (const std::string_view word : *distinct.begin()) {
    if (std::ranges::all_of(distinct, [&](const WordSet& each) { return each.contains(word); }))
      frame.insert(word);
  }
  return frame;
}

Reading read(std::int64_t value, std::string_view text, const WordSet& frame,
             const Labels& labels) {
  Reading reading{value, text};
  const Atoms atoms = atoms_of(text);
  std::vector<bool> left(atoms.size());
  const std::string echo = std::to_string(value);
  for (std::size_t index = 0; index < atoms.size(); ++index)
    left[index] = !frame.contains(atoms[index]) && atoms[index] != echo;
  for (Labels::Match& match : labels.find_in(atoms)) {
    bool fresh = false;
    for (std::size_t index = match.first; index < match.first + match.count; ++index) {
      fresh = fresh || left[index];
      left[index] = false;
    }
    const bool again =
        !reading.names.empty() && reading.names.back().enumerators == match.enumerators;
    if (fresh && !again) reading.names.push_back(std::move(match));
  }
  for (std::size_t index = 0; index < atoms.size(); ++index) {
    if (left[index] && (!is_number(atoms[index]) || labels.has_shape_of(atoms[index])))
      reading.other_words.push_back(atoms[index]);
  }
  return reading;
}

}  // namespace

std::vector<Channel> channels_of(const Sweep& sweep, const Labels& labels) {
  std::vector<Channel> channels;
  for (const Source source : {Source::returned, Source::thrown, Source::printed}) {
    const WordSet frame = frame_of(sweep, source);
    Channel channel{&sweep, source != Source::returned};
    for (const auto& [value, answer] : sweep.answers) {
      Reading reading = read(value, text_of(answer, source), frame, labels);
      if (!reading.names.empty() || !reading.other_words.empty())
        channel.readings.push_back(std::move(reading));
    }
    if (!channel.readings.empty()) channels.push_back(std::move(channel));
  }
  return channels;
}

std::vector<std::int64_t> values_known_to(const Sweep& sweep) {
  if (sweep.far.size() < 2) return {};
  const Answer& usual = sweep.far.begin()->second;
  if (usual.crashed() || outcome(usual) != outcome(sweep.far.rbegin()->second)) return {};
  std::vector<std::int64_t> values;
  for (const auto& [value, answer] : sweep.answers) {
    if (!answer.crashed() && outcome(answer) != outcome(usual)) values.push_back(value);
  }
  return values;
}

}  // namespace gpuship::abi
