#include "commands/abi/interpret.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/buffer.h"
#include "base/text.h"
#include "source/source.h"

namespace gpuship::abi {
namespace {

// Shorter ones turn up in prose by chance.
constexpr std::size_t kShortestSafeLabel = 3;

// As "105a": no word of prose looks like it.
bool is_distinctive(std::string_view word) {
  return std::ranges::any_of(word, is_digit) && std::ranges::any_of(word, is_letter);
}

// A name is put into a message when it is raised. So the library holds the words next to it, but
// not together with it.
bool is_spliced(std::string_view word, std::string_view text, std::string_view library) {
  const Atoms atoms = atoms_of(text);
  const auto offset = [&](std::string_view atom) {
    return static_cast<std::size_t>(atom.data() - text.data());
  };
  const auto at = std::ranges::find(atoms, offset(word), offset);
  const std::size_t start = offset(word);
  const std::size_t end = start + word.size();
  const auto holds = [&](std::size_t from, std::size_t to) {
    return contains(library, text.substr(from, to - from));
  };
  bool framed = false;
  if (at != atoms.begin()) {
    if (holds(offset(at[-1]), end)) return false;
    framed = holds(offset(at[-1]), start);
  }
  if (at + 1 != atoms.end()) {
    const std::size_t next_end = offset(at[1]) + at[1].size();
    if (holds(start, next_end)) return false;
    framed = framed || holds(end, next_end);
  }
  return framed;
}

class Interpreter {
 public:
  Interpreter(const Enum& type, const Labels& labels, Evidence& evidence)
      : type_(type), labels_(labels), evidence_(evidence) {}

  void run(const std::vector<Sweep>& sweeps) {
    std::vector<Channel> channels;
    for (const Sweep& sweep : sweeps) {
      std::ranges::move(channels_of(sweep, labels_), std::back_inserter(channels));
      for (const std::int64_t value : values_known_to(sweep)) {
        if (type_.find(value) == nullptr)
          extras_.emplace(value, Extra{value, "", sweep.member->path});
      }
    }
    for (const Channel& channel : channels) confirm(channel);
    for (const Channel& channel : channels) {
      if (!tells_values_apart(channel)) continue;
      for (const Reading& reading : channel.readings) accuse(channel, reading);
    }
    for (auto& [value, extra] : extras_) evidence_.extras.push_back(std::move(extra));
  }

 private:
  Clue& add(const Enumerator& enumerator, State state, const Channel& channel,
            const Reading& reading) {
    const Sweep& sweep = *channel.sweep;
    return evidence_.clues.emplace_back(
        Clue{.enumerator = &enumerator,
             .state = state,
             .method = Method::probe,
             .path = sweep.member->path,
             .evidence = fmt::format("{} {}", sweep.call_text(reading.value),
                                     sweep.answers.at(reading.value).in_words())});
  }

  bool could_be_label(std::string_view word) const {
    return is_distinctive(word) && labels_.has_shape_of(word);
  }

  bool confirms(const Reading& reading) const {
    if (reading.names.size() != 1 || reading.names[0].enumerators[0]->value != reading.value)
      return false;
    return reading.other_words.empty() ||
           (reading.names[0].letters >= kShortestSafeLabel &&
            std::ranges::none_of(reading.other_words,
                                 [&](std::string_view word) { return could_be_label(word); }));
  }

  std::size_t confirmations(const Channel& channel) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        channel.readings, [&](const Reading& each) { return confirms(each); }));
  }

  void confirm(const Channel& channel) {
    for (const Reading& reading : channel.readings) {
      // One name for several values is a class, or a piece of advice.
      const auto alike = std::ranges::count_if(channel.readings, [&](const Reading& other) {
        return other.text == reading.text && type_.find(other.value) != nullptr;
      });
      if (!confirms(reading) || alike > 1) continue;
      confirmed_.insert(reading.value);
      for (const Enumerator* each : reading.names[0].enumerators) {
        Clue& clue = add(*each, State::confirmed, channel, reading);
        clue.library_name = each->name;
        clue.library_value = each->value;
      }
    }
  }

  // Not if it repeats a text, or speaks a language of its own.
  bool tells_values_apart(const Channel& channel) const {
    std::set<std::string_view> texts;
    std::size_t foreign = 0;
    std::size_t named = 0;
    for (const Reading& reading : channel.readings) {
      if (reading.names_only_one()) ++named;
      if (type_.find(reading.value) == nullptr) continue;
      if (!texts.insert(reading.text).second) return false;
      if (reading.names.empty()) ++foreign;
    }
    return foreign < 2 || std::max(named, confirmations(channel)) >= foreign;
  }

  void accuse(const Channel& channel, const Reading& reading) {
    if (confirms(reading)) return;
    const Enumerator* declared = type_.find(reading.value);
    const auto extra = extras_.find(reading.value);
    if (extra != extras_.end() && reading.names.empty() && reading.other_words.size() == 1)
      extra->second.name = reading.other_words.front();
    if (reading.names_only_one()) {
      accuse_of_moving(*reading.names[0].enumerators[0], channel, reading);
    } else if (reading.names.empty() && declared != nullptr &&
               !confirmed_.contains(reading.value) && end_mark(*declared, type_) == EndMark::no) {
      accuse_of_other_name(*declared, channel, reading);
    }
  }

  void accuse_of_moving(const Enumerator& named, const Channel& channel, const Reading& reading) {
    if (confirmed_.contains(named.value) || confirmed_.contains(reading.value) ||
        end_mark(named, type_) != EndMark::no)
      return;
    // Among sentences, a lone word that is also a name may be chance.
    const auto terse = std::ranges::count_if(channel.readings, [](const Reading& each) {
      return each.names.size() + each.other_words.size() == 1;
    });
    const bool mostly_names = 2 * static_cast<std::size_t>(terse) >= channel.readings.size();
    const State state = mostly_names ? State::drift : State::doubtful;
    add(named, state, channel, reading).library_value = reading.value;
    const Enumerator* declared = type_.find(reading.value);
    if (declared != nullptr && end_mark(*declared, type_) == EndMark::no)
      add(*declared, state, channel, reading).library_name = named.name;
    extras_.erase(reading.value);
  }

  // The one word of a message that stands where a name would.
  std::string_view spliced_word(const Channel& channel, const Reading& reading) const {
    const Buffer library = source::read_file(channel.sweep->member->file);
    Atoms spliced;
    std::ranges::copy_if(reading.other_words, std::back_inserter(spliced),
                         [&](std::string_view word) {
                           return labels_.has_shape_of(word) &&
                                  is_spliced(word, reading.text, library.bytes().text());
                         });
    return spliced.size() == 1 ? spliced.front() : std::string_view();
  }

  void accuse_of_other_name(const Enumerator& declared, const Channel& channel,
                            const Reading& reading) {
    const bool labelled = !labels_.header_label(declared.value).empty();
    const bool alone = reading.other_words.size() == 1;
    const bool trusted = confirmations(channel) > 0;
    // An inserted enumerator moves all that follow it, the last one to a value that is undeclared.
    const bool none_above = confirmed_.upper_bound(declared.value) == confirmed_.end();
    const bool longer = extras_.upper_bound(declared.value) != extras_.end();

    std::string_view word = alone ? reading.other_words.front() : "";
    bool sure = labelled && alone && ((trusted && none_above) || could_be_label(word));
    if (!sure && labelled && channel.complains) {
      const std::string_view spliced = spliced_word(channel, reading);
      sure = !spliced.empty() && (could_be_label(spliced) || (none_above && longer));
      word = trusted && spliced.empty() ? word : spliced;
    } else if (!sure && !(trusted && (labelled || none_above))) {
      word = "";
    }
    if (word.empty()) return;
    add(declared, sure ? State::drift : State::doubtful, channel, reading).library_name =
        fmt::format("\"{}\"", word);
  }

  const Enum& type_;
  const Labels& labels_;
  Evidence& evidence_;
  std::set<std::int64_t> confirmed_;
  std::map<std::int64_t, Extra> extras_;
};

}  // namespace

void interpret(const Enum& type, const Labels& labels, const std::vector<Sweep>& sweeps,
               Evidence& evidence) {
  Interpreter(type, labels, evidence).run(sweeps);
}

}  // namespace gpuship::abi
