#pragma once

// Include this before any Cap'n Proto header.

#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 10000
namespace kj {
// Before 0.10, capnp/blob.h compares in this order, which C++20 cannot resolve with kj's operators.
inline bool operator==(const char* left, const StringPtr& right) {
  return right.operator==(StringPtr(left));
}
}  // namespace kj
#endif
