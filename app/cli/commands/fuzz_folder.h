#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// `fuzz report` and `fuzz merge`, which work on what campaigns have left.
void declare_fuzz_folder_commands(Command& fuzz);

}  // namespace fabscope::cli
