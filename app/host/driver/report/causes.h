#pragma once

// Which of a driver's findings have one cause.

#include "fuzz/campaign/records.h"

namespace fabscope::driver {

struct Cause {
  struct Member {
    CampaignFinding finding;
    std::string evidence;  ///< What ties it to another. Empty for the first.
  };

  std::vector<Member> members;  ///< The first is the one to start from.
};

/// Each finding is in one cause. It reads their captures, to see what else their runs show.
[[nodiscard]] std::vector<Cause> causes_of(std::span<const CampaignFinding> findings);

}  // namespace fabscope::driver
