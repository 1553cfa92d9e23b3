#include "commands/abi/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/process.h"
#include "commands/abi/emit_test.h"
#include "commands/abi/findings.h"
#include "commands/abi/report.h"
#include "commands/console.h"
#include "commands/reporter.h"
#include "findings/make.h"

namespace gpuship::abi {
namespace {

struct Flags {
  InputFlags input;
  std::vector<std::string> headers;
  std::vector<std::string> enums;
  std::vector<std::string> assertions;
  std::optional<std::string> compiler;
  std::optional<std::string> emit_test;
  double seconds = 5;
  bool probe = false;
  bool strict = false;
  std::vector<std::string> compiler_flags;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("LIBRARY", &flags.input.inputs, "Static archives, shared libraries or objects")
      .required = true;
  set.add("--header", "FILE", &flags.headers, "The header that your code includes").required = true;
  set.add("--enum", "NAME", &flags.enums,
          "The enum to compare (default: every one that both know)");
  set.add("--probe", &flags.probe,
          "Where there is no DWARF, RUN the library's functions and read\ntheir answers");
  set.add("--assert", "CALL=ANSWER", &flags.assertions,
          "RUN one function, as in 'lanes(Chip::Yew)=256'");
  set.add("--emit-test", "FILE", &flags.emit_test,
          "Write the assertions and known values as a GoogleTest");
  set.add("--compiler,--cxx", "PROGRAM", &flags.compiler,
          "Your g++ or clang++ (default: $CXX, or c++)");
  set.add("--timeout", "SECONDS", &flags.seconds, "For each call (default 5)").range = {0.001,
                                                                                        3600};
  add_strict_flag(set, flags.strict);
  set.add("--all", &flags.input.all, "Cut no list, and show each value's evidence");
  add_limit_flags(set, flags.input.limits);
  set.footer = "Your build's compiler flags follow --, as in -- -Iinclude -DNEW_CHIPS.";
  set.after_dashes = &flags.compiler_flags;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const std::vector<std::string>& inputs = flags.input.inputs;
  std::optional<Destination> test;
  if (flags.emit_test)
    test = outputs_beside(common, {inputs, flags.headers}).file(*flags.emit_test);

  const ScratchFolder scratch;
  const Compiler compiler(flags.compiler.value_or(environment_variable("CXX").value_or("c++")),
                          flags.compiler_flags, scratch);
  const Header header = read_header(flags.headers, compiler);

  ThreadPool pool(common.jobs);
  Collector collector(scratch);
  const std::vector<Inventory> inventories =
      scan_with_progress(inputs, collector.scan_options(flags.input.limits), pool);
  const std::vector<Member> members = collector.take();
  if (members.empty() && complain_of_unreadable(inventories)) return kIncomplete;
  for (const Inventory& inventory : inventories) {
    const auto is_inside = [&](const Member& member) {
      return member.path == inventory.artifact ||
             NestedPath(member.path).inside(inventory.artifact) != member.path;
    };
    if (std::ranges::any_of(members, is_inside) ||
        std::ranges::count(inventory.remarks, Remark::Kind::unreadable, &Remark::kind) > 0)
      continue;
    throw CommandError("{} has no library or object; LLVM bitcode is not read", inventory.artifact);
  }

  const Options options{
      flags.enums, flags.assertions, flags.probe,
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(flags.seconds))};
  View view{.libraries = inputs,
            .headers = flags.headers,
            .report = examine(header, members, options, compiler, pool),
            .all = flags.input.all};
  view.findings =
      findings_of(view.report, members, options, inputs.front(), flags.input.all, catalog);
  for (const Inventory& inventory : inventories)
    findings::add_unreadable(inventory, catalog, view.findings);
  if (test) {
    save(*test, test_source(view.report, header, inputs));
    view.test = test->named();
  }

  const Reporter reporter(common);
  reporter.write(formats(), view);
  if (!reporter.is_seen()) complain_of_unreadable(inventories);
  if (exit_code(view.findings, false) != kClean || !view.report.is_unverified())
    return exit_code(view.findings, flags.strict);
  complain("unverified: there is no evidence for what was asked");
  return kIncomplete;
}

}  // namespace

Command command() {
  return {"abi", kQuestion, declare, run};
}

}  // namespace gpuship::abi
