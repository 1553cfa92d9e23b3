#include "commands/abi/abi.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/abi/compare.h"
#include "commands/abi/header_labels.h"
#include "commands/abi/interpret.h"

namespace gpuship::abi {
namespace {

constexpr std::size_t kMostFunctions = 64;

struct Subject {
  Result result;
  Evidence evidence;
  std::vector<Function> functions;
  std::set<const Member*> uncompared;
};

// Each member by itself, since an archive may mix builds. Returns those that describe the enum.
std::set<const Member*> compare_dwarf(Subject& subject, const Index& index) {
  const Enum& type = *subject.result.type;
  std::set<const Member*> described;
  std::vector<const Enum*> seen;
  for (const Index::Described& candidate : index.enums_like(type)) {
    const Member& member = *candidate.first;
    const Enum& theirs = *candidate.second;
    if (!same_enum(type, theirs)) continue;
    described.insert(&member);
    if (theirs.bytes != type.bytes && theirs.bytes > 0) subject.result.library_bytes = theirs.bytes;
    const auto same = [&](const Enum* each) { return each->enumerators == theirs.enumerators; };
    if (std::ranges::any_of(seen, same)) continue;
    seen.push_back(&theirs);
    compare(type, theirs, member.path, subject.evidence);
  }
  return described;
}

// It has the DWARF of a shared library that was stripped.
bool is_debug_file(const Member* member) {
  return member->shared && member->functions.empty();
}

Subject start(Result result, const Header& header, const Index& index) {
  const Enum& type = *result.type;
  Subject subject{std::move(result)};
  const std::set<const Member*> described = compare_dwarf(subject, index);
  subject.functions = functions_taking(type, header, index);
  const bool has_debug_file = std::ranges::any_of(described, is_debug_file);
  for (const Function& function : subject.functions) {
    if (!described.contains(function.member) && !(function.member->shared && has_debug_file))
      subject.uncompared.insert(function.member);
  }
  std::erase_if(subject.functions, [&](const Function& function) {
    return described.contains(function.member) || !function.member->callable;
  });
  subject.result.functions = subject.functions.size();
  if (subject.functions.size() > kMostFunctions) {
    // Name functions have few parameters.
    std::ranges::stable_sort(subject.functions, {}, [](const Function& function) {
      return function.parameters ? function.parameters->size() : 1;
    });
    subject.functions.resize(kMostFunctions);
  }
  return subject;
}

void probe(Subject& subject, const std::map<const Function*, Callable>& ready, const Header& header,
           const Caller& caller, ThreadPool& pool) {
  const Enum& type = *subject.result.type;
  std::vector<std::vector<Sweep>> of_function(subject.functions.size());
  pool.for_each(of_function.size(), [&](std::size_t index) {
    const auto callable = ready.find(&subject.functions[index]);
    if (callable != ready.end())
      of_function[index] = sweep(*callable->first, callable->second, type, caller);
  });
  for (const Function& function : subject.functions) {
    if (ready.contains(&function)) subject.uncompared.erase(function.member);
  }
  std::vector<Sweep> sweeps;
  for (std::vector<Sweep>& each : of_function) std::ranges::move(each, std::back_inserter(sweeps));
  if (!sweeps.empty()) interpret(type, labels_of(type, header, caller), sweeps, subject.evidence);
}

// A member that was passed over only for the limit on functions does not count.
bool is_out_of_reach(const Subject& subject) {
  return std::ranges::any_of(subject.uncompared, [&](const Member* member) {
    return !member->callable ||
           std::ranges::count(subject.functions, member, &Function::member) > 0;
  });
}

// Clues of a conflict may each know half: what the value means, and where the name went.
void complete(Clue& verdict, const Clue& clue) {
  if (verdict.state == State::confirmed || clue.state == State::confirmed) return;
  if (verdict.state == State::unverified && clue.narrows) verdict = clue;
  if (verdict.library_name.empty() && !clue.library_name.empty()) {
    verdict.library_name = clue.library_name;
    if (clue.method == verdict.method) verdict.evidence = clue.evidence;
  }
  if (!verdict.library_value && clue.state == verdict.state)
    verdict.library_value = clue.library_value;
}

Result conclude(Subject subject) {
  Result& result = subject.result;
  std::map<const Enumerator*, std::vector<const Clue*>> clues;
  for (const Clue& clue : subject.evidence.clues) clues[clue.enumerator].push_back(&clue);
  for (const Enumerator& each : result.type->enumerators) {
    Clue& verdict = result.values.emplace_back(&each);
    for (const Clue* clue : clues[&each]) {
      if (clue->state > verdict.state || verdict.method == Method::none) verdict = *clue;
    }
    for (const Clue* clue : clues[&each]) complete(verdict, *clue);
  }
  for (const Member* member : subject.uncompared) result.uncompared.push_back(member->path);
  std::set<std::int64_t> extra_values;
  for (const Extra& extra : subject.evidence.extras) {
    if (extra_values.insert(extra.value).second) result.extras.push_back(extra);
  }
  return std::move(result);
}

// An assertion brings its enums along.
std::vector<Subject> subjects_of(const Header& header, const std::vector<Member>& members,
                                 const Options& options, const Report& report) {
  std::vector<const Enum*> types = header.choose(options.enums);
  std::vector<const Enum*> named = options.enums.empty() ? std::vector<const Enum*>() : types;
  const std::size_t chosen = named.size();
  for (const Assertion& assertion : report.assertions) {
    for (const Operand& argument : assertion.arguments) named.push_back(argument.type);
    named.push_back(assertion.expected.type);
  }
  for (const Enum* type : named) {
    if (type != nullptr && std::ranges::count(types, type) == 0) types.push_back(type);
  }
  const Index index(header, members);
  std::vector<Subject> subjects;
  subjects.reserve(types.size());
  for (const Enum* type : types) {
    subjects.push_back(start({type, std::ranges::count(named, type) > 0, subjects.size() < chosen},
                             header, index));
  }
  return subjects;
}

}  // namespace

std::size_t Result::count(State state) const {
  return static_cast<std::size_t>(std::ranges::count(values, state, &Clue::state));
}

bool Result::has_evidence() const {
  return count(State::confirmed) + count(State::drift) > 0 ||
         std::ranges::any_of(values, &Clue::narrows);
}

bool Report::is_unverified() const {
  const auto asked_in_vain = [](const Result& each) { return each.named && !each.has_evidence(); };
  return probed_in_part || std::ranges::none_of(results, &Result::has_evidence) ||
         std::ranges::any_of(results, asked_in_vain) ||
         !std::ranges::all_of(assertions, &Assertion::ran);
}

Report examine(const Header& header, const std::vector<Member>& members, const Options& options,
               const Compiler& compiler, ThreadPool& pool) {
  Report report;
  for (const std::string& typed : options.assertions)
    report.assertions.push_back(parse_assertion(typed, header, members));
  std::vector<Subject> subjects = subjects_of(header, members, options, report);

  std::vector<const Function*> wanted;
  for (const Assertion& assertion : report.assertions) {
    if (assertion.function.member->callable) wanted.push_back(&assertion.function);
  }
  for (Subject& subject : subjects) {
    if (!options.probe) subject.functions.clear();
    for (const Function& function : subject.functions) wanted.push_back(&function);
  }
  Caller caller(compiler, options.deadline);
  const std::map<const Function*, Callable> ready = caller.prepare(wanted);
  report.troubles = caller.troubles();

  std::vector<Clue> asserted;
  for (Assertion& assertion : report.assertions) {
    const auto callable = ready.find(&assertion.function);
    if (callable == ready.end()) continue;
    std::ranges::move(test(assertion, callable->second, caller), std::back_inserter(asserted));
    if (!assertion.ran)
      report.troubles.push_back(fmt::format("{} {}", assertion.typed, assertion.answer.in_words()));
  }
  for (Subject& subject : subjects) {
    probe(subject, ready, header, caller, pool);
    if (options.probe && is_out_of_reach(subject)) report.probed_in_part = true;
    std::ranges::copy(asserted, std::back_inserter(subject.evidence.clues));
    report.results.push_back(conclude(std::move(subject)));
  }
  return report;
}

}  // namespace gpuship::abi
