#pragma once

#include "app/host/driver/interface/interface.h"
#include "core/run/run.h"

namespace fabscope::driver {

/// The verdict on a generated program's run, without the errors that may be the stand-in's and not
/// the driver's: all that follows a made-up answer, and a hang that only a device could have ended.
/// Those are left as unexamined. What only follows from the numbers that the program gave is
/// neither.
[[nodiscard]] Verdict fair_verdict(const Run& run, const Scenario& scenario,
                                   const Interface& interface);

}  // namespace fabscope::driver
