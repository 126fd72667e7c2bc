#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

#define FABSCOPE_COMMAND(name) void declare_##name(Command& root);
#include "app/cli/commands.inc"
#undef FABSCOPE_COMMAND

}  // namespace fabscope::cli
