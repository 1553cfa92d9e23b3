#include "commands/abi/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/nested_path.h"
#include "base/process.h"
#include "base/text.h"
#include "findings/make.h"

namespace gpuship::abi {
namespace {

constexpr std::size_t kMostValues = 4;
constexpr std::size_t kMostNames = 8;

std::string sentence(const Clue& clue, bool with_evidence) {
  const auto& [name, value] = *clue.enumerator;
  Words theirs;
  if (!clue.library_name.empty())
    theirs.push_back(fmt::format("{} is {}", value, clue.library_name));
  if (clue.library_value) theirs.push_back(fmt::format("{} is {}", name, *clue.library_value));
  if (theirs.empty() && clue.method == Method::dwarf) theirs.emplace_back("there is neither");
  std::string text = fmt::format("In the header {} is {}", value, name);
  if (!theirs.empty()) text += "; in the library " + join(theirs, " and ");
  if (clue.evidence.empty() || (!with_evidence && clue.method == Method::probe)) return text + ".";
  return text + (clue.method == Method::dwarf ? ", " : ": ") + clue.evidence + ".";
}

std::string vague_assertion(const Result& result) {
  for (const Clue& clue : result.values) {
    if (clue.state == State::unverified && clue.method == Method::assertion)
      return fmt::format(" {}; choose an answer that only one value gives.", clue.evidence);
  }
  return "";
}

bool any_member(const std::vector<Member>& members, const auto& test) {
  return std::ranges::any_of(members, test);
}

// Why no call can be made at all; empty if one can.
std::string why_not_callable(const std::vector<Member>& members) {
  if (any_member(members, &Member::callable)) return "";
  if (any_member(members, &Member::windows))
    return "It is built for Windows, whose debug data gpuship does not read.";
  if (any_member(members, [](const Member& each) { return each.cpu != own_cpu(); })) {
    return fmt::format("It is built for {}; on such a machine, --probe and --assert can call it.",
                       members.front().cpu);
  }
  if (any_member(members, [](const Member& each) { return each.file.empty(); }))
    return "Unpack the library, and --probe and --assert can call it.";
  return "Only libraries and objects can be called.";
}

class Writer {
 public:
  Writer(const Report& report, const std::vector<Member>& members, const Options& options,
         const std::string& library, bool all, const catalog::Catalog& catalog)
      : report_(report),
        members_(members),
        options_(options),
        library_(library),
        all_(all),
        catalog_(catalog) {}

  std::vector<Finding> write() {
    std::vector<const Result*> silent;
    for (const Result& result : report_.results) {
      add_conflicts(result, State::drift);
      if (all_ || result.count(State::drift) == 0) add_conflicts(result, State::doubtful);
      add_size(result);
      if (result.has_evidence()) {
        add_rest(result);
        add_extras(result);
      } else if (result.named || !std::ranges::any_of(report_.results, &Result::has_evidence)) {
        silent.push_back(&result);
      }
    }
    if (!silent.empty() || report_.results.empty()) add_silent(silent);
    add_uncompared();
    add_uncalled();
    std::ranges::stable_sort(findings_, {}, &Finding::severity);
    return std::move(findings_);
  }

 private:
  Finding& add(FindingCode code, const std::string& path, std::string message) {
    return findings_.emplace_back(
        findings::make_finding(code, path, std::move(message), {}, catalog_));
  }

  std::size_t most(std::size_t usual) const { return all_ ? SIZE_MAX : usual; }

  void add_conflicts(const Result& result, State state) {
    Words sentences;
    Words mends;
    std::string path;
    for (const Clue& clue : result.values) {
      if (clue.state != state) continue;
      if (path.empty()) path = clue.path;
      if (sentences.size() < most(kMostValues))
        sentences.push_back(sentence(clue, all_ || sentences.empty()));
      if (clue.library_value)
        mends.push_back(fmt::format("{} = {}", clue.enumerator->name, *clue.library_value));
    }
    if (sentences.empty()) return;
    if (result.count(state) > sentences.size())
      sentences.push_back(fmt::format("{} more differ.", result.count(state) - sentences.size()));
    Finding& finding = add(FindingCode::enum_drift, path,
                           fmt::format("{}: {}", result.type->name(), join(sentences, " ")));
    if (state == State::doubtful) finding.severity = Severity::warning;
    if (mends.empty() || state == State::doubtful) return;
    finding.fix += fmt::format(" To mend this header, write {} in the enum at {}:{}.",
                               in_words(mends, most(kMostValues)), base_name(result.type->file),
                               result.type->line);
  }

  void add_size(const Result& result) {
    if (result.library_bytes == 0) return;
    Finding& finding =
        add(FindingCode::enum_drift, library_,
            fmt::format("{} takes {} in the header and {} in the library.", result.type->name(),
                        counted(result.type->bytes, "byte"), result.library_bytes));
    finding.severity = Severity::warning;
    finding.users_see = "Wrong values in every struct and array that holds it.";
    finding.fix = "Give it the library's underlying type, and look for -fshort-enums.";
  }

  std::string what_would_help(std::size_t functions) const {
    const std::string debug = "A build of the library with -g would settle every value.";
    const std::string assertion =
        "State an answer that you know, as in --assert 'function(Enum::Name)=256'.";
    if (const std::string why = why_not_callable(members_); !why.empty()) return why + " " + debug;
    if (!options_.probe && functions > 0) {
      return fmt::format("Add --probe, which runs the library's code: it has {} to ask. {}",
                         counted(functions, "function"), debug);
    }
    if (any_member(members_, &Member::only_lto))
      return "Its objects hold only LTO code, in which no function can be found. " + debug;
    return assertion + " " + debug;
  }

  void add_rest(const Result& result) {
    Words names;
    for (const Clue& clue : result.values) {
      if (clue.state == State::unverified) names.push_back(clue.enumerator->name);
    }
    if (names.empty()) return;
    Finding& finding = add(FindingCode::enum_unverified, library_,
                           fmt::format("{}: nothing confirms {}.", result.type->name(),
                                       in_words(names, most(kMostNames))));
    // DWARF leaves a value unverified only where that is harmless.
    const auto asked_in_vain = [&](const Clue& clue) {
      return clue.state == State::unverified && clue.method != Method::dwarf &&
             (clue.method == Method::assertion ||
              (result.chosen && end_mark(*clue.enumerator, *result.type) == EndMark::no));
    };
    if (std::ranges::none_of(result.values, asked_in_vain)) finding.severity = Severity::note;
    finding.message += vague_assertion(result);
    const auto unasked = [](const Clue& clue) {
      return clue.state == State::unverified && clue.method == Method::none;
    };
    finding.fix =
        std::ranges::any_of(result.values, unasked) ? what_would_help(result.functions) : "";
  }

  void add_extras(const Result& result) {
    Words values;
    for (const Extra& extra : result.extras) {
      const auto is_mend = [&](const Clue& clue) { return clue.library_value == extra.value; };
      if (std::ranges::any_of(result.values, is_mend)) continue;
      values.push_back(std::to_string(extra.value) +
                       (extra.name.empty() ? "" : " (" + extra.name + ")"));
    }
    if (values.empty()) return;
    add(FindingCode::undeclared_value, result.extras.front().path,
        fmt::format("{}: the library also knows {}.", result.type->name(),
                    in_words(values, most(kMostNames))));
  }

  void add_silent(const std::vector<const Result*>& silent) {
    if (silent.empty()) {
      add(FindingCode::enum_unverified, library_, "With these flags the header defines no enum.")
          .fix =
          "Give your build's -D flags after --, or name an enum of a system header with --enum.";
      return;
    }
    Words names;
    std::size_t functions = 0;
    for (const Result* result : silent) {
      names.push_back(result->type->name());
      functions += result->functions;
    }
    const bool has_dwarf =
        any_member(members_, [](const Member& each) { return !each.enums.empty(); });
    std::string message =
        fmt::format("Nothing confirms {}: the library{}", in_words(names, most(kMostValues)),
                    has_dwarf ? "'s DWARF has no such enum" : " has no DWARF for enums");
    if (options_.probe && report_.troubles.empty()) {
      message += functions == 0
                     ? ", and no function of it can be probed"
                     : fmt::format(", and probing {} gave no name", counted(functions, "function"));
    }
    message += ".";
    for (const Result* result : silent) message += vague_assertion(*result);
    add(FindingCode::enum_unverified, library_, message).fix = what_would_help(functions);
  }

  // What DWARF or the probe shows of one member says nothing of another.
  void add_uncompared() {
    const bool by_dwarf = std::ranges::any_of(report_.results, [](const Result& result) {
      return std::ranges::count(result.values, Method::dwarf, &Clue::method) > 0;
    });
    if (!std::ranges::any_of(report_.results, &Result::has_evidence) ||
        (!by_dwarf && !options_.probe))
      return;
    std::set<std::string> paths;
    for (const Result& result : report_.results)
      paths.insert(result.uncompared.begin(), result.uncompared.end());
    for (const Member& member : members_) {
      if (member.windows || (member.only_lto && member.enums.empty())) paths.insert(member.path);
    }
    if (paths.empty()) return;
    add(FindingCode::enum_unverified, library_,
        fmt::format("Not compared, for lack of DWARF that gpuship reads: {}.",
                    in_words({paths.begin(), paths.end()}, most(kMostValues))))
        .fix = options_.probe
                   ? "Build them with -g, or name only the files that can be called here."
                   : "Build them with -g, or add --probe, which runs the library's code.";
  }

  void add_uncalled() {
    Words troubles = report_.troubles;
    for (const Assertion& each : report_.assertions) {
      if (!each.function.member->callable) troubles.push_back(each.typed + " cannot be tried here");
    }
    if (troubles.empty()) return;
    Finding& finding =
        add(FindingCode::enum_unverified, library_,
            fmt::format("Not every call could be made: {}.", in_words(troubles, most(2))));
    finding.fix = why_not_callable(members_);
    if (finding.fix.empty())
      finding.fix = "Give the libraries that it needs after --, with -L and -l.";
  }

  const Report& report_;
  const std::vector<Member>& members_;
  const Options& options_;
  const std::string& library_;
  bool all_;
  const catalog::Catalog& catalog_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findings_of(const Report& report, const std::vector<Member>& members,
                                 const Options& options, const std::string& library, bool all,
                                 const catalog::Catalog& catalog) {
  return Writer(report, members, options, library, all, catalog).write();
}

}  // namespace gpuship::abi
