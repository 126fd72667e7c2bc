#pragma once

#include "replay/survey/connections.h"

namespace fabscope::cli {

/// Up to `limit` connections of a trace, the worst first.
void print_connections(std::span<const ConnectionRow> rows, std::size_t limit);
void print_connections_as_json(std::span<const ConnectionRow> rows, std::size_t limit);

}  // namespace fabscope::cli
