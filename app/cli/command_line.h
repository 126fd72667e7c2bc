#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// Parses the arguments, runs the command, reports any error, and returns the exit status.
int run_command_line(Context context, const std::vector<std::string>& arguments);

}  // namespace fabscope::cli
