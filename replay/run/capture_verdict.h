#pragma once

// The verdict that a capture holds.

#include "core/scenario/registry.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

/// Passes if the capture is whole, as far as it has been read.
[[nodiscard]] Verdict verdict_on_condition(const CaptureReader& capture);

/// With these findings, which may be today's, and the rest as it was recorded.
[[nodiscard]] Verdict capture_verdict(CaptureReader& capture, std::span<const Finding> findings,
                                      const Registry& registry);

}  // namespace fabscope
