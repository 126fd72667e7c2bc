#pragma once

#include "app/host/driver/runtime/members.h"

namespace fabscope::driver {

struct IoctlLayout {
  std::uint32_t command = 0;
  Structure structure;
};

/// Of an `ioctl` declaration, which it borrows from.
[[nodiscard]] IoctlLayout layout_of(const Statement& declaration);

}  // namespace fabscope::driver
