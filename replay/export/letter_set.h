#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace fabscope {

/// Tells at a step for each byte that a text needs no escaping, as nearly all of a trace's do not.
class LetterSet {
 public:
  /// All but visible ASCII and the space.
  [[nodiscard]] static constexpr LetterSet unprintable() {
    LetterSet set;
    for (std::size_t byte = 0; byte < set.has_.size(); ++byte)
      set.has_[byte] = byte < ' ' || byte > '~';
    return set;
  }
  [[nodiscard]] constexpr LetterSet with(std::string_view letters) const {
    LetterSet set = *this;
    for (const char letter : letters) set.has_[static_cast<unsigned char>(letter)] = true;
    return set;
  }
  [[nodiscard]] constexpr bool occurs_in(std::string_view text) const {
    return std::ranges::any_of(text, [this](unsigned char it) { return has_[it]; });
  }
  [[nodiscard]] constexpr bool has_all_of(std::string_view text) const {
    return std::ranges::all_of(text, [this](unsigned char it) { return has_[it]; });
  }

 private:
  std::array<bool, 256> has_{};
};

}  // namespace fabscope
