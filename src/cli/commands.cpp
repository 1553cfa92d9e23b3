#include "cli/commands.h"

#include "commands/abi/command.h"
#include "commands/check/command.h"
#include "commands/diff/command.h"
#include "commands/doctor/command.h"
#include "commands/explain/command.h"
#include "commands/find/command.h"
#include "commands/gpus/command.h"
#include "commands/init/command.h"
#include "commands/link/command.h"
#include "commands/list/command.h"
#include "commands/plan/command.h"
#include "commands/size/command.h"
#include "commands/slim/command.h"
#include "commands/split/command.h"
#include "commands/toolkit/command.h"
#include "commands/triage/command.h"

namespace gpuship::cli {

std::vector<Command> all_commands() {
  return {
      doctor::command(), find::command(),      explain::command(), check::command(),
      init::command(),   diff::command(),      list::command(),    size::command(),
      slim::command(),   splitting::command(), plan::command(),    toolkit::command(),
      link::command(),   abi::command(),       triage::command(),  gpus::command(),
  };
}

}  // namespace gpuship::cli
