#pragma once

#include <vector>

namespace fabscope {

/// Call it before each addition, to keep a list from filling up with what has ended. A long list is
/// searched only when it would have to grow, so some that have ended may stay.
template <class T>
void forget_ended(std::vector<T>& items, auto has_ended) {
  constexpr std::size_t short_count = 64;
  if (items.size() > short_count && items.size() < items.capacity()) return;
  std::erase_if(items, has_ended);
  if (items.size() >= short_count) items.reserve(2 * items.size());
}

}  // namespace fabscope
