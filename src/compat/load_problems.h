#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "compat/diagnosis.h"

namespace gpuship::compat {

// How much it matters that a file loads.
enum class Stake : std::uint8_t { unused, optional, needed };

// What keeps an input's files from loading, on any GPU. It points into its arguments.
class LoadProblems {
 public:
  struct Stopped {
    std::string_view path;
    std::vector<const LoadProblem*> problems;  // the gravest first
    Stake stake = Stake::unused;               // by what its package's Python does
    bool at_import = false;
    bool stops_package = false;  // and not only a part of it
  };

  LoadProblems(const loader::Loading& loading, const Installation& installation);
  LoadProblems(const LoadProblems&) = delete;
  LoadProblems& operator=(const LoadProblems&) = delete;

  // Each file that has a problem, of its own or in what it links.
  const std::map<std::string_view, Stopped>& files() const { return files_; }
  // The gravest that bears on a verdict; null if there is none.
  const LoadProblem* of_file(std::string_view path) const;
  // Whether any of its extensions, or of the libraries that its Python names, loads.
  bool has_way_in(const Package* package) const { return with_way_in_.contains(package); }

 private:
  void diagnose_all(const loader::Loading& loading, const Installation& installation);
  void give_stakes(const loader::Loading& loading, const Installation& installation);

  std::vector<LoadProblem> problems_;
  std::map<std::string_view, Stopped> files_;
  std::set<const Package*> with_way_in_;
};

}  // namespace gpuship::compat
