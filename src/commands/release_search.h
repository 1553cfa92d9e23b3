#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "commands/candidate.h"
#include "commands/environment.h"
#include "commands/remote.h"
#include "findings/check.h"

// Which release of a package runs. Support is not monotonic, so each is tried, the newest first.
namespace gpuship {

// An environment on this machine, that the release is to go into.
struct Host {
  const Environment& environment;
  const Inventory& inventory;
  const System& system;
};

// By its name in the normal form. Null if it is not there, or `host` is null.
const Package* installed_in(const Host* host, const std::string& name);

struct Question {
  PackageName name;
  findings::Options options;  // without GPUs, it only has to load
  bool follows_all_pins = false;
  bool takes_prereleases = false;
  const Host* host = nullptr;
  std::vector<source::Release> beside;  // that are installed with it
};

struct SearchResult {
  python::Platform platform;
  std::string extras;                 // "[cuda]", as they were asked for
  std::vector<Candidate> candidates;  // in the order in which they were tried
  std::vector<source::Skipped> skipped;
  std::vector<source::Release> untried;
  bool ran_out = false;  // of what it may download

  const Candidate* best() const;
  // Whether anything was left open that could have given a newer answer.
  bool is_whole() const;
};

// It says on standard error how much it may download. Throws CommandError.
SearchResult search_releases(const Question& question, Remote& remote,
                             const catalog::Catalog& catalog, ThreadPool& pool);

}  // namespace gpuship
