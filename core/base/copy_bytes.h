#pragma once

#include "core/base/bytes.h"

namespace fabscope {

/// Copies to the front of `to`, and gives the rest of that. The std::ranges::copy of libstdc++ 12
/// takes constant bytes one by one, and a sanitizer then checks each.
inline MutableBytes copy_bytes(ByteView from, MutableBytes to) {
  if (!from.empty()) std::memmove(to.first(from.size()).data(), from.data(), from.size());
  return to.subspan(from.size());
}

}  // namespace fabscope
