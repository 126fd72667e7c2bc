#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// For Context::with_module: has the sanitized worker carry the command out, and passes on the
/// signals that would end it.
Exit run_in_worker(const std::string& module, const std::vector<std::string>& arguments,
                   const std::function<Exit(const Registry&)>& here);

}  // namespace fabscope::cli
