#pragma once

#include <chrono>
#include <map>

#include "commands/abi/compiler.h"
#include "commands/abi/library.h"

// Calls a function in a child process, with a program that the user's compiler builds.
namespace gpuship::abi {

struct Answer {
  // A symbol does not give the return type, so the first five are told by what came back.
  enum class End : std::uint8_t {
    number,
    pointer,
    view,
    string,
    object,
    threw,
    stopped,
    timed_out
  };

  End end = End::stopped;
  std::int64_t number = 0;  // for `stopped`, the signal, or 0 after an exit
  std::string text;         // returned or thrown
  std::string printed;

  bool returned() const { return end < End::threw; }
  bool returned_text() const { return end >= End::pointer && end <= End::string; }
  bool crashed() const;
  // "returns 512", "throws \"no such chip\"".
  std::string in_words() const;
};

struct Argument {
  std::int64_t value = 0;
  bool by_reference = false;
};
inline constexpr std::size_t kMostArguments = 6;

// One function, ready to be called.
struct Callable {
  std::string program;
  std::string library;  // a shared one, to be opened
  std::string symbol;
  bool returns_in_memory = false;
};

class Caller {
 public:
  Caller(const Compiler& compiler, std::chrono::milliseconds deadline)
      : compiler_(compiler), deadline_(deadline) {}

  // Those of `functions` that a program can be made for. The program does not include the header:
  // its inline functions would replace the library's copies, and agree with themselves.
  std::map<const Function*, Callable> prepare(const std::vector<const Function*>& functions);
  // A program of `source`, which defines the table of functions.
  std::optional<Callable> prepare(const std::string& source, const Words& inputs,
                                  const Words& flags, const std::string& symbol);
  // Why programs could not be made or started.
  const Words& troubles() const { return troubles_; }

  Answer call(const Callable& function, const std::vector<Argument>& arguments) const;

 private:
  bool prepare_together(const std::vector<const Function*>& functions,
                        std::map<const Function*, Callable>& ready);
  bool starts(const Callable& function);
  std::optional<ChildResult> run(const Callable& function, const Words& more) const;

  const Compiler& compiler_;
  std::chrono::milliseconds deadline_;
  Words troubles_;
};

}  // namespace gpuship::abi
