#include "commands/plan/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/source_text.h"
#include "base/text.h"
#include "compat/select.h"
#include "output/guard_header.h"

namespace gpuship::plan {
namespace {

using Words = std::vector<std::string>;

bool serves(const LibraryPlan& library, const std::string& gpu) {
  return library.is_usable() && library.support.gpus.contains(gpu);
}

class Writer {
 public:
  Writer(const Plan& plan, const std::string& prefix, const catalog::Catalog& catalog)
      : plan_(plan),
        module_(plan.module()),
        macro_(macro_name(prefix)),
        word_(lower_case(macro_)),
        catalog_(catalog),
        amd_(plan.options.toolkit.vendor == Vendor::amd) {}

  std::string write(const std::vector<LibraryPlan>& libraries) const {
    const catalog::Platform* platform = plan_.options.platform;
    std::string text = fmt::format(
        "/* Written by `gpuship plan` for {0}{1}. Let the build write it. */\n"
        "#ifndef {2}_PLAN_H\n#define {2}_PLAN_H\n",
        plan_.options.toolkit.text(),
        platform != nullptr ? " on " + macro_safe(platform->name) : "", macro_);
    text += amd_ ? amd_support() : nvidia_support();
    for (const LibraryPlan& library : libraries) text += guards(library) + support(library);
    return text + "\n#endif\n";
  }

 private:
  static std::string macro_safe(std::string text) {
    std::erase_if(text, [](char c) { return !is_alphanumeric(c) && c != '-' && c != '_'; });
    return text;
  }

  std::string function(const std::string& name, const Words& tests) const {
    const std::string unused = amd_ ? "  (void)arch;\n" : "  (void)sm;\n";
    return fmt::format("static inline int {}_{}({}) {{\n{}{}  return {};\n}}\n", word_, name,
                       amd_ ? "const char* arch" : "int major, int minor",
                       amd_ ? "" : "  const int sm = major * 10 + minor;\n",
                       tests.empty() ? unused : "",
                       tests.empty() ? "0" : join(tests, " ||\n         "));
  }

  std::string is_chip(const std::string& chip) const {
    return fmt::format("{}_is_chip(arch, {})", word_, string_literal(chip));
  }

  std::string amd_support() const {
    Words tests;
    for (const Target& target : plan_.targets) tests.push_back(is_chip(target.chip));
    return fmt::format(
        "\n/* `arch` is gcnArchName, as in \"gfx90a:sramecc+:xnack-\". */\n"
        "static inline int {}_is_chip(const char* arch, const char* chip) {{\n"
        "  for (; *chip != 0 && *arch == *chip; ++chip) ++arch;\n"
        "  return *chip == 0 && (*arch == 0 || *arch == ':');\n}}\n"
        "\n/* Whether this build has code for the GPU. */\n{}",
        word_, function("gpu_is_supported", tests));
  }

  // Ranges, so that it is right for GPUs that do not exist yet.
  std::string nvidia_support() const {
    const auto loads = [&](unsigned sm) {
      return compat::loads(compat::select(module_, catalog_.device(sm)).load);
    };
    const std::uint64_t end =
        round_up(std::max(catalog_.capabilities.back().sm, plan_.targets.back().sm) + 1, 10);
    Words tests;
    for (unsigned sm = plan_.targets.front().sm; sm <= end; ++sm) {
      const unsigned first = sm;
      while (sm <= end && loads(sm)) ++sm;
      if (sm > end) {
        tests.push_back(fmt::format("sm >= {}", first));
      } else if (sm > first) {
        tests.push_back(sm == first + 1 ? fmt::format("sm == {}", first)
                                        : fmt::format("(sm >= {} && sm <= {})", first, sm - 1));
      }
    }
    return "\n/* Whether this build has code for a GPU of that compute capability. */\n" +
           function("gpu_is_supported", tests);
  }

  std::string amd_guard(const LibraryPlan& library, const std::string& macro) const {
    Words tests;
    for (std::size_t index = 0; index < plan_.targets.size(); ++index) {
      if (library.is_on(index))
        tests.push_back(fmt::format("defined(__{}__)", plan_.targets[index].chip));
    }
    return fmt::format("#if {1}\n#define {0} 1\n#else\n#define {0} 0\n#endif\n", macro,
                       tests.empty() ? "0" : join(tests, " || \\\n    "));
  }

  // A target that the build adds to the plan's goes by whether the library serves it.
  std::string nvidia_guard(const LibraryPlan& library, const std::string& macro) const {
    std::map<unsigned, bool> is_on;
    std::vector<catalog::Compilation> build;
    for (std::size_t index = 0; index < plan_.targets.size(); ++index) {
      const Target& target = plan_.targets[index];
      is_on[target.sm] = is_on[target.sm] || library.is_on(index);
      build.push_back({target.sm, target});
    }
    for (const catalog::Capability& row : catalog_.capabilities)
      is_on.emplace(row.sm, serves(library, capability_text(row.sm)));
    std::vector<Target> served;
    for (const auto& [sm, on] : is_on) {
      if (on) served.insert(served.end(), {{sm}, {sm, Variant::specific}});
    }
    return guard_macro(macro, served, build);
  }

  std::string guards(const LibraryPlan& library) const {
    const std::string name = macro_name(library.name);
    const std::string macro = fmt::format("{}_{}_ON_TARGET", macro_, name);
    return fmt::format(
        "\n/* Whether this build can use {} at all. */\n#define {}_WITH_{} {}\n"
        "\n/* Whether the device code that is being compiled can. It is 0 in host code. */\n{}",
        macro_safe(library.label), macro_, name, library.is_usable() ? 1 : 0,
        amd_ ? amd_guard(library, macro) : nvidia_guard(library, macro));
  }

  // Device code that the driver picks for the GPU may have had its calls compiled out.
  bool is_compiled_in(const LibraryPlan& library, unsigned sm) const {
    const Image* image = compat::select(module_, catalog_.device(sm)).image;
    if (image == nullptr) return false;
    const auto target = std::ranges::find(plan_.targets, image->target);
    return library.is_on(static_cast<std::size_t>(target - plan_.targets.begin()));
  }

  // All that the library serves, and not just the planned GPUs.
  std::string support(const LibraryPlan& library) const {
    Words tests;
    for (const catalog::Chip& row : catalog_.chips) {
      if (amd_ && serves(library, row.target.chip)) tests.push_back(is_chip(row.target.chip));
    }
    for (const catalog::Capability& row : catalog_.capabilities) {
      if (!amd_ && serves(library, capability_text(row.sm)) &&
          (!library.support.device_link || is_compiled_in(library, row.sm)))
        tests.push_back(fmt::format("sm == {}", row.sm));
    }
    return "\n/* Whether it can be used on the GPU. */\n" +
           function(lower_case(macro_name(library.name)) + "_supports", tests);
  }

  const Plan& plan_;
  Module module_;
  std::string macro_;
  std::string word_;
  const catalog::Catalog& catalog_;
  bool amd_;
};

}  // namespace

std::string header_of(const Plan& plan, const std::vector<LibraryPlan>& libraries,
                      const std::string& prefix, const catalog::Catalog& catalog) {
  return Writer(plan, prefix, catalog).write(libraries);
}

}  // namespace gpuship::plan
