#pragma once

// The text that `check` prints: what happened first, then the rest in groups.

#include "app/cli/command.h"
#include "replay/import/trace_file.h"

namespace fabscope::cli {

/// `findings` are in the order of their events. Unless `all`, repeats are only counted.
void print_report(const Registry& registry, const TraceFile& file,
                  std::span<const Finding> findings, bool all);

}  // namespace fabscope::cli
