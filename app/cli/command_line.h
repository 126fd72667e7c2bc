#pragma once

#include "app/cli/commands.h"

namespace fabscope::cli {

/// Parses the arguments, runs the command, reports any error, and returns the exit status.
int run_command_line(Context context, std::vector<std::string> arguments);

}  // namespace fabscope::cli
