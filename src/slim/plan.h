#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/finding.h"
#include "slim/options.h"

namespace gpuship::slim {

// What is to happen to each file, from the scan of the whole input. A `path` is one of the scan's,
// and a `name` starts at the root of the input, or of an image in it.
class Plan {
 public:
  // Throws CommandError if a file would go that another links.
  Plan(const Inventory& inventory, const Options& options);

  // Without a slash at its end.
  const std::string& input() const { return input_; }
  // The files to rewrite, and every archive around them.
  const std::set<std::string, std::less<>>& to_open() const { return to_open_; }
  bool has_code_to_cut(std::string_view path) const { return with_gpu_code_.contains(path); }
  // Large, and never written to once it is installed.
  const std::set<std::string, std::less<>>& linkable() const { return linkable_; }
  // `slim` judges a file under one of its names, so both must give it the same standing.
  bool may_link(const std::string& one, const std::string& other) const {
    return standings_.at(one) == standings_.at(other);
  }

  bool is_nvidias(std::string_view path, const catalog::Catalog& catalog) const;

  // ROCm's files for other chips.
  bool is_unneeded(std::string_view path) const { return unneeded_.contains(path); }
  bool drops(std::string_view name) const;
  bool drops_any() const { return !dropped_.empty(); }
  // For a link that `drops` takes, which the scan has not seen. Throws CommandError.
  void refuse_if_linked(std::string_view name) const;
  // Once it is empty.
  bool removes_folder(std::string_view path, std::string_view name) const;

  std::vector<Finding> doubts_about_drops(const catalog::Catalog& catalog) const;

 private:
  std::string_view name_of(std::string_view path) const;
  bool is_dropped(std::string_view path) const;
  bool has_stand_in(const Loadable& library, const std::string& needed, const Loadable& user) const;
  void refuse_linked_drops() const;
  void find_linkable();

  const Inventory& inventory_;
  std::string input_;
  std::vector<std::string> patterns_;
  std::set<std::string, std::less<>> with_gpu_code_;
  std::set<std::string, std::less<>> to_open_;
  std::set<std::string, std::less<>> linkable_;
  std::map<std::string, std::pair<std::string_view, PythonUse::Kind>> standings_;
  std::set<std::string, std::less<>> unneeded_;
  std::set<std::string, std::less<>> emptied_;
  std::set<std::string_view> dropped_;
};

}  // namespace gpuship::slim
