#pragma once

#include <cstdint>

namespace fabscope {

/// Asks for all the lines of these objects at once, which is quicker than missing them one by one.
template <class T>
void prefetch(const T& first, std::size_t count = 1) {
  constexpr std::size_t line_size = 64;
  const auto start = reinterpret_cast<std::uintptr_t>(&first);
  for (std::uintptr_t at = start / line_size * line_size; at < start + count * sizeof(T);
       at += line_size)
    __builtin_prefetch(reinterpret_cast<const void*>(at));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace fabscope
