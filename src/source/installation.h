#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "formats/python/pins.h"
#include "source/conda_channel.h"
#include "source/python_index.h"

// From pins to the files that an installer would take. Nothing is resolved: a requirement that
// leaves a choice is not followed. All of it throws InputError.
namespace gpuship::source {

struct LeftOut {
  std::string name;
  std::string why;
  bool was_asked_for = false;  // by the user, and not by a package
};

struct Installation {
  python::Platform platform;
  std::vector<Release> releases;
  std::vector<LeftOut> left_out;
  bool is_partial = false;                // it grew from one package, and not from a list of all
  std::vector<std::string> not_followed;  // pins that `follows` turned down
};

// A pin, and the folder that its paths start from.
struct PlacedPin {
  python::Pin pin;
  std::string folder;
};

class Installer {
 public:
  struct Rules {
    // If it has no Python, that is the usual one, unless another has wheels for more of the pins.
    python::Platform platform;
    std::optional<Version> usual_python;
    std::function<Package(const Release&)> metadata_of;
    std::function<bool(const Package::Requirement&)> follows;
  };
  // Nothing for a Python that the file rules out.
  using PinsFor = std::function<std::optional<std::vector<PlacedPin>>(const python::Platform&)>;

  Installer(PythonIndexes& indexes, ThreadPool& transfers, Rules rules);

  // Each can be called once.
  Installation of_pins(const PinsFor& pins_for);
  Installation of_wheels(const std::vector<Release>& wheels,
                         const std::vector<std::string>& extras);

 private:
  struct Step {
    PlacedPin placed;
    Choice choice;
    Wish wish;

    bool has_wheel() const {
      return !choice.releases.empty() && !choice.releases.front().is_source;
    }
  };

  // What a release requires by itself, or for one extra.
  struct Asked {
    Release release;
    std::string extra;
    std::vector<Package::Requirement> requirements;
  };

  std::vector<Asked> take_wanted();
  static std::vector<Package::Requirement> requirements_on(const std::vector<Asked>& asked,
                                                           const python::Platform& platform);
  const std::vector<Page>& pages_for(const Package::Requirement& requirement);
  std::vector<Step> steps_for(const std::vector<PlacedPin>& pins, const python::Platform& platform);
  std::vector<Step> best_steps(const PinsFor& pins_for);
  void take(const std::vector<Step>& steps, bool were_asked_for);
  void add(const Release& release);
  void follow_pins();

  PythonIndexes& indexes_;
  ThreadPool& transfers_;
  Rules rules_;
  std::vector<Version> pythons_;  // that all wheels so far are for, the likeliest first
  std::vector<std::pair<std::string, std::string>> wanted_;  // packages, each with an extra or none
  std::set<std::pair<std::string, std::string>> followed_;
  std::optional<Index> home_;  // of the first wheel
  std::mutex mutex_;
  std::map<std::string, std::vector<Page>> pages_;
  Installation result_;
};

// A conda package, and those that it pins to one version.
Installation with_conda_pins(const Release& package, CondaChannels& channels, const Wish& wish,
                             const std::function<bool(const std::string&)>& follows);

}  // namespace gpuship::source
