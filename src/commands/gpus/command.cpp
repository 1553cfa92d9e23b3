#include "commands/gpus/command.h"

#include "commands/gate.h"
#include "commands/gpus/report.h"

namespace gpuship::gpus {
namespace {

struct Flags {
  std::vector<std::string> names;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("NAME", &flags.names, "Show only these; `local` is this machine's");
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  Reporter(common).write(formats(), {named_gpus(flags.names, catalog), catalog});
  return kClean;
}

}  // namespace

Command command() {
  return {"gpus", "The GPUs that gpuship knows", declare, run};
}

}  // namespace gpuship::gpus
