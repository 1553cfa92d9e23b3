#pragma once

#include <vector>

#include "compat/evaluate_file.h"

namespace gpuship::compat {

// What the driver compiles in about a second.
inline constexpr std::uint64_t kNoticeablePtxBytes = 1'000'000;

// Says which of a package's files count on one GPU, by their roles and by what else serves it.
// Returns those that do.
std::vector<const Judgement*> weigh_files(const Input& input, const Machine& machine,
                                          const GpuPackage& package,
                                          const std::vector<FileEvaluation*>& files);

// Of the files or the packages that have a say.
Evidence evidence_of(const std::vector<const Judgement*>& files);
void add_totals(const std::vector<const Judgement*>& files, const Device& gpu,
                const catalog::Catalog& catalog, Judgement& whole);

// `files` are those that count, and may be none.
Judgement judge_package(const GpuPackage& package, const std::vector<const Judgement*>& files,
                        const Device& gpu, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
