#pragma once

#include <cerrno>
#include <cstdint>

namespace fabscope {

/// Whether a call that releases an object has left it as it was: it is in use, another process's,
/// or not to be released from this thread just now.
[[nodiscard]] constexpr bool refuses_release(std::int64_t result) {
  return result == -EBUSY || result == -EACCES || result == -EIO;
}

}  // namespace fabscope
