#pragma once

#include <cerrno>
#include <string>

#include "core/trace/layout.h"

namespace fabscope {

inline constexpr auto errno_names = std::to_array<NamedValue>({{EPERM, "EPERM"},
                                                               {ESRCH, "ESRCH"},
                                                               {EIO, "EIO"},
                                                               {EBADF, "EBADF"},
                                                               {EAGAIN, "EAGAIN"},
                                                               {ENOMEM, "ENOMEM"},
                                                               {EFAULT, "EFAULT"},
                                                               {EBUSY, "EBUSY"},
                                                               {EEXIST, "EEXIST"},
                                                               {ENODEV, "ENODEV"},
                                                               {EINVAL, "EINVAL"},
                                                               {ENOSPC, "ENOSPC"},
                                                               {ENOTCONN, "ENOTCONN"}});

/// "0", "-EINVAL".
[[nodiscard]] inline std::string result_text(std::int64_t result) {
  const std::string_view name = label_from<errno_names>(0 - static_cast<std::uint64_t>(result));
  return name.empty() ? std::to_string(result) : '-' + std::string(name);
}

}  // namespace fabscope
