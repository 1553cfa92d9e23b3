#pragma once

#include <map>

#include "commands/toolkit/layout.h"
#include "commands/toolkit/recipe.h"
#include "compat/catalog/catalog.h"

namespace gpuship::toolkit {

// Merges packages into one new folder. Links are made last, so nothing is written through one.
// All of it throws CommandError.
class Unpacker {
 public:
  Unpacker(std::string folder, const Recipe& recipe, const catalog::Platform& platform,
           const Limits& limits, const catalog::Catalog& catalog);

  void unpack(const Archive& archive, const std::string& file);
  void finish();

  // The components that an installer lacks.
  const std::vector<std::string>& left_out() const { return left_out_; }

 private:
  Layout layout_of(const Archive& archive, const Package& package);
  bool add(const Member& member, const ByteSource& source, const Layout& layout);
  void add_link(const Member& member, const std::string& name, const std::string& place,
                const Layout& layout);

  std::string folder_;
  const Recipe& recipe_;
  const catalog::Platform& platform_;
  Limits limits_;
  const catalog::Catalog& catalog_;
  std::map<std::string, std::string> links_;  // both below the folder
  std::vector<std::string> left_out_;
};

}  // namespace gpuship::toolkit
