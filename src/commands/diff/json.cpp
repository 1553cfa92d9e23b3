#include "output/json.h"
#include "commands/diff/report.h"
#include "formats/object/demangle.h"

namespace gpuship::diff {
namespace {

Json size_json(const SizeChange& change) {
  return {{"name", change.name}, {"old", change.before}, {"new", change.after}};
}

Json sizes_json(const std::vector<SizeChange>& changes) {
  Json list = Json::array();
  for (const SizeChange& change : changes) list.push_back(size_json(change));
  return list;
}

Json names_json(const std::vector<std::string_view>& symbols) {
  Json list = Json::array();
  for (const std::string_view symbol : symbols) list.push_back(object::demangle(symbol));
  return list;
}

Json kernels_json(const KernelChanges& kernels) {
  return {{"old", kernels.before},
          {"new", kernels.after},
          {"renamed", kernels.renamed},
          {"added", names_json(kernels.added)},
          {"removed", names_json(kernels.removed)},
          {"stubbed", names_json(kernels.stubbed)}};
}

}  // namespace

std::string json(const Answer& answer) {
  const Report& report = answer.report;
  Json gpus = Json::array();
  for (const GpuChange& change : report.gpus) {
    gpus.push_back({{"gpu", change.gpu.name},
                    {"architecture", change.gpu.architecture()},
                    {"change", filled_or_null(std::string(name_of(change_of(change))))},
                    {"old", judgement_json(change.before)},
                    {"new", judgement_json(change.after)}});
  }
  return document({{"old", report.before},
                   {"new", report.after},
                   {"gpus", gpus},
                   {"kernels", report.kernels ? kernels_json(*report.kernels) : Json()},
                   {"bytes",
                    {{"download", report.download ? size_json(*report.download) : Json()},
                     {"installed", size_json(report.installed)},
                     {"gpu_code", size_json(report.gpu_code)},
                     {"targets", sizes_json(report.targets)},
                     {"files", sizes_json(report.files)}}},
                   {"links", {{"added", report.links.added}, {"removed", report.links.removed}}},
                   {"findings", findings_json(report.findings)},
                   {"accepted", findings_json(report.accepted)}});
}

}  // namespace gpuship::diff
