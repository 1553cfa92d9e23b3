#include "output/guard_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/nested_path.h"
#include "base/source_text.h"
#include "base/text.h"

namespace gpuship {
namespace {

using catalog::Compilation;
using Words = std::vector<std::string>;

// Whether nvcc was given a virtual architecture. GPUSHIP_SAME is for MSVC, which would pass the
// list as one argument.
constexpr std::string_view kListed =
    "#ifndef GPUSHIP_LISTED\n"
    "#define GPUSHIP_SAME(x) x\n"
    "#define GPUSHIP_AMONG(x, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, ...) \\\n"
    "  (x == a || x == b || x == c || x == d || x == e || x == f || x == g || x == h || \\\n"
    "   x == i || x == j || x == k || x == l || x == m || x == n || x == o || x == p || \\\n"
    "   x == q || x == r || x == s || x == t)\n"
    "#define GPUSHIP_PADDED(...) GPUSHIP_SAME(GPUSHIP_AMONG(__VA_ARGS__, \\\n"
    "  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))\n"
    "#define GPUSHIP_LISTED(x) GPUSHIP_PADDED(x, __CUDA_ARCH_LIST__)\n"
    "#endif\n";

bool is_served(Target target, const std::vector<Target>& served) {
  if (target.variant == Variant::family) target.variant = Variant::plain;
  return std::ranges::count(served, target) > 0;
}

std::string is_specific(unsigned sm) {
  return fmt::format("(defined(__CUDA_ARCH_SPECIFIC__) || defined(__CUDA_ARCH_FEAT_SM{}_ALL))", sm);
}

// A text cannot be multiplied, neither in #if nor in code, and the compiler shows it.
std::string as_error(std::string_view message) {
  return fmt::format("({} * 0)", string_literal(message));
}

std::string redefined(const std::string& macro, const std::string& condition,
                      const std::string& value) {
  return fmt::format("#if defined(__CUDA_ARCH__) && {1}\n#undef {0}\n#define {0} {2}\n#endif\n",
                     macro, condition, value);
}

// For code that is built for the target of its own number.
std::string by_own_target(const std::string& macro, const std::vector<Target>& served) {
  std::set<unsigned> numbers;
  for (const Target& target : served) numbers.insert(target.sm);
  Words tests;
  for (const unsigned sm : numbers) {
    const bool plain = is_served({sm}, served);
    const bool specific = sm < 90 || is_served({sm, Variant::specific}, served);
    const std::string number = fmt::format("__CUDA_ARCH__ == {}0", sm);
    tests.push_back(plain && specific
                        ? number
                        : fmt::format("({} && {}{})", number, plain ? "!" : "", is_specific(sm)));
  }
  return fmt::format(
      "#if defined(__CUDA_ARCH__) && ( \\\n    {1})\n#define {0} 1\n#else\n#define {0} 0\n#endif\n",
      macro, tests.empty() ? "0" : join(tests, " || \\\n    "));
}

// For the virtual architectures from which the build makes another number's code.
std::string by_later_targets(const std::string& macro, const std::vector<Target>& served,
                             const std::vector<Compilation>& build) {
  std::set<unsigned> shared;
  for (const auto& [from, target] : build) {
    if (from != target.sm) shared.insert(from);
  }
  std::string text;
  for (const unsigned sm : shared) {
    Words linking;
    Words failing;
    for (const auto& [from, target] : build) {
      // sm_90a has a compute_90a of its own.
      if (from == sm && target != Target{sm, Variant::specific})
        add_once(is_served(target, served) ? linking : failing, sm_name(target));
    }
    std::string value = failing.empty() ? "1" : "0";
    if (!linking.empty() && !failing.empty()) {
      value =
          as_error(fmt::format("compute_{} cannot serve both {} and {}; build each from its own",
                               sm, linking.front(), failing.front()));
    }
    text += fmt::format("/* The build makes later targets from compute_{}. */\n", sm);
    text +=
        redefined(macro, fmt::format("__CUDA_ARCH__ == {}0 && !{}", sm, is_specific(sm)), value);
  }
  return text;
}

// A virtual architecture that the build should not have may stand in for one that it lacks.
std::string against_stand_ins(const std::string& macro, const std::vector<Target>& served,
                              const std::vector<Compilation>& build) {
  Words conditions = {"defined(__CUDA_ARCH_LIST__) && !defined(__CUDA_ARCH_FAMILY_SPECIFIC__)",
                      "!defined(__CUDA_ARCH_FEAT_SM90_ALL)"};
  Words differences;
  for (const auto& [from, target] : build) {
    add_once(conditions, fmt::format("__CUDA_ARCH__ != {}0", from));
    add_once(differences, fmt::format("(__CUDA_ARCH__ < {}0 && {} != {} && !GPUSHIP_LISTED({}0))",
                                      target.sm, macro, is_served(target, served) ? 1 : 0, from));
  }
  if (differences.empty()) return "";
  conditions.push_back("(" + join(differences, " || \\\n     ") + ")");
  return std::string(kListed) +
         redefined(macro, join(conditions, " && \\\n    "),
                   as_error("build each target from its own compute_XX, or write this header again "
                            "for these flags"));
}

}  // namespace

std::string guard_name(std::string_view archive) {
  std::string_view name = base_name(archive);
  strip_prefix(name, "lib");
  return macro_name(name.substr(0, name.find('.'))) + "_LINKS";
}

std::string guard_macro(const std::string& macro, const std::vector<Target>& served,
                        const std::vector<Compilation>& build) {
  return by_own_target(macro, served) + against_stand_ins(macro, served, build) +
         by_later_targets(macro, served, build);
}

std::string guard_header(const std::string& macro, const std::vector<Target>& served,
                         const std::vector<Compilation>& build,
                         const std::vector<std::string>& archives) {
  return fmt::format(
      "// Written by `gpuship link --emit-guard`; write it again when an archive, nvlink or the\n"
      "// arch list changes.\n"
      "// {} is 1 in device code for the targets that can link against {}.\n"
      "// It is 0 for all others, and in host code.\n"
      "#pragma once\n\n{}",
      macro, comment_text(in_words(archives)), guard_macro(macro, served, build));
}

}  // namespace gpuship
