#pragma once

// An event has about ten names of a few letters, for which the calls to memcmp and memcpy would
// take longer than the work. These cover up to 16 bytes with two loads that may overlap.

#include <cstdint>
#include <cstring>
#include <string_view>

namespace fabscope {

template <std::size_t Size>
[[nodiscard]] bool same_ends(std::string_view one, std::string_view other) {
  const std::size_t tail = one.size() - Size;
  return std::memcmp(one.data(), other.data(), Size) == 0 &&
         std::memcmp(&one[tail], &other[tail], Size) == 0;
}

[[nodiscard]] inline bool same_text(std::string_view one, std::string_view other) {
  const std::size_t size = one.size();
  if (size != other.size()) return false;
  if (size > 16 || size == 1) return one == other;
  if (size >= 8) return same_ends<8>(one, other);
  if (size >= 4) return same_ends<4>(one, other);
  return size == 0 || same_ends<2>(one, other);
}

template <std::size_t Size>
void copy_ends(std::string_view text, std::uint8_t* to) {
  std::memcpy(to, text.data(), Size);
  std::memcpy(to + text.size() - Size, &text[text.size() - Size], Size);
}

inline void copy_text(std::string_view text, std::uint8_t* to) {
  if (text.size() > 16 || text.size() == 1)
    std::memcpy(to, text.data(), text.size());
  else if (text.size() >= 8)
    copy_ends<8>(text, to);
  else if (text.size() >= 4)
    copy_ends<4>(text, to);
  else if (!text.empty())
    copy_ends<2>(text, to);
}

}  // namespace fabscope
