#pragma once

#include "core/trace/state.h"

namespace fabscope {

/// An uncompressed Cap'n Proto message.
[[nodiscard]] Bytes encode_snapshot(const State& state);

/// Throws DamagedData, also for a snapshot of another version.
[[nodiscard]] State decode_snapshot(ByteView message);

}  // namespace fabscope
