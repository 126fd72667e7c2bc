#pragma once

#include <algorithm>
#include <functional>

namespace fabscope {

/// The value that a map has for the key.
template <class Map>
[[nodiscard]] auto* entry_or_null(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

/// The same as a copy, or else `otherwise`.
template <class Map>
[[nodiscard]] auto entry_or(const Map& map, const typename Map::key_type& key,
                            const typename Map::mapped_type& otherwise = {}) {
  const auto* found = entry_or_null(map, key);
  return found == nullptr ? otherwise : *found;
}

/// The first element whose `member` has that value.
template <class Range, class Value, class Member>
[[nodiscard]] auto* element_or_null(Range&& range, const Value& value, Member member) {
  const auto found = std::ranges::find(range, value, member);
  return found == std::ranges::end(range) ? nullptr : &*found;
}

}  // namespace fabscope
