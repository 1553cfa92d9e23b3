#include "output/package_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"

namespace gpuship {
namespace {

using compat::PackageResult;
using compat::Verdict;

constexpr std::size_t kMostHealthyRows = 4;

struct PackageRow {
  const PackageResult* package = nullptr;  // on the first of its GPUs
  std::vector<std::string> machines;
  std::optional<compat::Minimum> minimum;
  std::size_t rank = 0;
};

std::vector<PackageRow> rows_of(const findings::Report& report) {
  std::map<std::tuple<std::string, std::string, Verdict, std::string>, PackageRow> rows;
  for (const compat::Result& result : report.results) {
    for (const PackageResult& package : result.packages) {
      const compat::Judgement& own = package.judgement;
      PackageRow& row =
          rows.try_emplace({package.name, package.version, own.verdict, package.follows},
                           PackageRow{.package = &package, .rank = rows.size()})
              .first->second;
      add_once(row.machines, machine_name(result, report));
      // What the package asks for says more than the first driver of one of the GPUs.
      const auto weight = [](const compat::Minimum& each) {
        return std::pair(!each.requirement.need.is_of_gpu(), each.requirement.release);
      };
      if (own.minimum && (!row.minimum || weight(*own.minimum) > weight(*row.minimum)))
        row.minimum = own.minimum;
    }
  }
  std::vector<PackageRow> sorted;
  sorted.reserve(rows.size());
  for (auto& [key, row] : rows) sorted.push_back(std::move(row));
  std::ranges::sort(sorted, {}, [](const PackageRow& row) {
    const PackageResult& package = *row.package;
    return std::tuple(!package.has_say, gravity_of(package.judgement.verdict),
                      !package.follows.empty(), row.rank);
  });
  return sorted;
}

std::string machines_text(const std::vector<std::string>& machines,
                          const findings::Report& report) {
  if (machines.size() == report.results.size() && machines.size() > 1) return "all";
  return machines.size() > 3 ? fmt::format("{} of {}", machines.size(), report.results.size())
                             : join(machines, ", ");
}

Cells cells_of(const PackageRow& row, const findings::Report& report) {
  const PackageResult& package = *row.package;
  std::vector<std::string> reasons = {findings::reason_of(package.judgement)};
  if (!package.follows.empty()) reasons = {"follows " + package.follows};
  if (reasons.front().empty() && row.minimum)
    reasons = {findings::describe(row.minimum->requirement.need)};
  if (!package.has_say && package.judgement.verdict != Verdict::unknown)
    reasons.emplace_back("optional");
  std::erase(reasons, "");
  return {{package.name + " " + package.version},
          verdict_cell(package.judgement.verdict),
          {machines_text(row.machines, report)},
          {findings::software_text(row.minimum)},
          {join(reasons, "; ")}};
}

// Rows that say the same of many packages.
class Folded {
 public:
  void add(const PackageRow& row) {
    const PackageResult& package = *row.package;
    auto same = std::ranges::find_if(entries_, [&](const Entry& each) {
      return each.first->follows == package.follows &&
             (!package.follows.empty() ||
              each.first->judgement.verdict == package.judgement.verdict);
    });
    if (same == entries_.end()) same = entries_.insert(same, {&package});
    add_once(same->names, package.name);
    for (const std::string& machine : row.machines) add_once(same->machines, machine);
  }

  void append_to(Table& table, const findings::Report& report) const {
    for (const auto& [first, names, machines] : entries_) {
      const Verdict verdict = first->judgement.verdict;
      std::string text = verdict == Verdict::unknown ? "decided at run time" : in_words(names, 2);
      if (!first->follows.empty()) text = "follow " + first->follows;
      table.rows.push_back({{fmt::format("{} more", names.size())},
                            verdict_cell(verdict),
                            {machines_text(machines, report)},
                            {},
                            {text}});
    }
  }

 private:
  struct Entry {
    const PackageResult* first;
    std::vector<std::string> names;
    std::vector<std::string> machines;
  };

  std::vector<Entry> entries_;
};

}  // namespace

Table package_table(const findings::Report& report, bool all) {
  Table table{{{"PACKAGE"}, {"RUNS"}, {"ON"}, {"FROM DRIVER"}, {"BECAUSE"}}};
  const std::vector<PackageRow> rows = rows_of(report);
  const bool several = std::ranges::any_of(
      report.results, [](const auto& each) { return each.packages.size() > 1; });
  if ((!report.environment && !several) || (report.survey && !all)) return table;
  Folded folded;
  std::vector<std::string> shown;
  std::size_t healthy = 0;
  for (const PackageRow& row : rows) {
    const PackageResult& package = *row.package;
    const Verdict verdict = package.judgement.verdict;
    const bool is_worst_row = std::ranges::count(shown, package.name) == 0;
    bool by_itself = package.has_say && package.follows.empty();
    if (by_itself && verdict == Verdict::native)
      by_itself = !package.is_vendors && is_worst_row && healthy++ < kMostHealthyRows;
    if (all || by_itself || rows.size() <= kMostHealthyRows) {
      table.rows.push_back(cells_of(row, report));
      shown.push_back(package.name);
    } else if (!package.follows.empty() ||
               (is_worst_row && (verdict == Verdict::unknown || verdict == Verdict::native))) {
      folded.add(row);
    }
  }
  folded.append_to(table, report);
  if (report.results.size() == 1) {
    constexpr std::ptrdiff_t kOn = 2;
    table.columns.erase(table.columns.begin() + kOn);
    for (Cells& row : table.rows) row.erase(row.begin() + kOn);
  }
  return table;
}

}  // namespace gpuship
