#pragma once

#include <map>
#include <mutex>
#include <set>

#include "base/scratch_folder.h"
#include "commands/abi/enums.h"
#include "scan/scan.h"

namespace gpuship::abi {

// A shared library, an object, or a member of an archive.
struct Member {
  std::string path;
  std::string file;  // the file on disk that a linker can be given for it, if there is one
  bool shared = false;
  bool callable = false;  // by a program for this machine
  bool windows = false;
  bool only_lto = false;
  std::string cpu;
  std::vector<Enum> enums;
  std::vector<std::string> functions;  // the symbols that it offers to others
};

class Collector {
 public:
  explicit Collector(const ScratchFolder& scratch) : scratch_(scratch) {}

  scan::Options scan_options(const Limits& limits);
  // Sorted by path.
  std::vector<Member> take();

 private:
  void add(const std::string& path, const object::Program& program);

  const ScratchFolder& scratch_;
  std::mutex mutex_;
  std::map<std::string, Member> members_;
};

struct Function {
  const Member* member = nullptr;
  std::string symbol;
  std::string name;  // qualified
  // Demangled. Nothing for a C function, whose symbol does not say.
  std::optional<std::vector<std::string>> parameters;
};

// Holds each symbol of a file once, and only those that might be called.
class FunctionList {
 public:
  void add(const Member& member, const std::string& symbol);
  std::vector<Function> take() { return std::move(functions_); }

 private:
  std::vector<Function> functions_;
  std::set<std::pair<std::string_view, std::string_view>> seen_;
};

// The functions with `part` in their symbol.
std::vector<Function> functions_with(std::string_view part, const std::vector<Member>& members);

}  // namespace gpuship::abi
