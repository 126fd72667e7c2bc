#pragma once

#include "replay/import/packets/points/links.h"

namespace fabscope::points {

/// Moves the times of all linked points to the clock of the one nearest the requesters. The packets
/// that two share give their offset, and how it drifts. Returns a line for the report about each
/// point that was moved.
std::vector<std::string> align_clocks(Survey& survey, std::span<const Link> links,
                                      const Paths& paths);

}  // namespace fabscope::points
