#pragma once

#include "core/rules/connection_summary.h"
#include "core/rules/rule.h"

namespace fabscope::cli {

/// Up to `limit` connections of a trace, the worst first: by errors, then time stalled, warnings,
/// the share of resent packets, and bytes.
void print_connections(std::span<const ConnectionSummary> connections,
                       std::span<const Finding> findings, std::size_t limit);
void print_connections_as_json(std::span<const ConnectionSummary> connections,
                               std::span<const Finding> findings, std::size_t limit);

}  // namespace fabscope::cli
