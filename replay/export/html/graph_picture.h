#pragma once

#include "replay/export/html/page.h"
#include "replay/survey/graphs.h"

namespace fabscope::html {

inline constexpr std::size_t graph_column_count = 340;

/// As SVG, with a line at the time of the finding if there is one.
void add_graph(Page& page, const Graph& graph, const Plot& plot, std::optional<Time> finding);

}  // namespace fabscope::html
