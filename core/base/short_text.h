#pragma once

// An event has about ten names of a few letters, for which the calls to memcmp and memcpy would
// take longer than the work. These cover up to 16 bytes with two loads that may overlap.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace fabscope {

template <class Word>
[[nodiscard]] bool same_ends(const char* one, const char* other, std::size_t size) {
  const auto load = [](const char* at) {
    Word word = 0;
    std::memcpy(&word, at, sizeof word);
    return word;
  };
  const std::size_t tail = size - sizeof(Word);
  return load(one) == load(other) && load(one + tail) == load(other + tail);
}

[[nodiscard]] inline bool same_letters(const char* one, const char* other, std::size_t size) {
  if (size > 16) return std::memcmp(one, other, size) == 0;
  if (size >= 8) return same_ends<std::uint64_t>(one, other, size);
  if (size >= 4) return same_ends<std::uint32_t>(one, other, size);
  if (size >= 2) return same_ends<std::uint16_t>(one, other, size);
  return size == 0 || *one == *other;
}

[[nodiscard]] constexpr bool same_text(std::string_view one, std::string_view other) {
  if (std::is_constant_evaluated()) return one == other;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes are the same.
  return one.size() == other.size() && same_letters(one.data(), other.data(), other.size());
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
