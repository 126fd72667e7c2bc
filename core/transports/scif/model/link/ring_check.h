#pragma once

#include <optional>
#include <string>

#include "core/base/bytes.h"

namespace fabscope::scif {

/// Drives both ends of a ring as the input says, with writes that land late, and compares every
/// answer with a plain queue of bytes. Gives the first difference.
std::optional<std::string> compare_ring_with_queue(ByteView input);

}  // namespace fabscope::scif
