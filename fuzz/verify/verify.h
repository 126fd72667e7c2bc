#pragma once

#include "replay/run/replay.h"

namespace fabscope {

/// Is the recorded failure fixed? Follows the capture's schedule with defects off and, where that
/// gives other events, searches around it and afresh. It does not pass unless the runs get to where
/// the failure was. An imported capture is checked by today's rules. Throws InputError.
[[nodiscard]] ReplayResult verify(const std::filesystem::path& path, const Registry& registry);

}  // namespace fabscope
