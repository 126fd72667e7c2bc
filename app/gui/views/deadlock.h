#pragma once

#include "app/gui/pane_context.h"
#include "core/rules/general/wait_chain.h"

namespace fabscope::gui {

/// The threads that wait for each other at the current event, and no others; or none.
[[nodiscard]] std::vector<WaitChain::Link> find_deadlock(const Document& document);

[[nodiscard]] float deadlock_height(std::span<const WaitChain::Link> cycle);
/// Threads and locks in a ring, with an arrow from each to what it waits for or is held by.
void draw_deadlock(const PaneContext& context, std::span<const WaitChain::Link> cycle,
                   const Box& box);

}  // namespace fabscope::gui
