#pragma once

#include "core/trace/bytes.h"

namespace fabscope {

/// Numbers from a fuzzer's bytes. Every draw gives its lowest value once they have run out.
class Draws {
 public:
  explicit Draws(ByteView bytes) : bytes_(bytes) {}

  [[nodiscard]] ByteView rest() const { return bytes_; }

  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    std::uint64_t value = 0;
    for (std::uint64_t span = high - low; span != 0 && !bytes_.empty(); span >>= 8U) {
      value = value << 8U | bytes_[0];
      bytes_ = bytes_.subspan(1);
    }
    return high - low == UINT64_MAX ? value : low + value % (high - low + 1);
  }
  bool one_in(std::uint64_t count) { return between(0, count - 1) == count - 1; }
  const auto& pick(const auto& items) { return items[between(0, items.size() - 1)]; }

  /// Often one of the two ends, where mistakes gather.
  std::uint64_t quantity(std::uint64_t low, std::uint64_t high) {
    const std::uint64_t way = between(0, 7);
    if (way >= 6) return way == 6 ? low : high;
    return between(low, high);
  }

 private:
  ByteView bytes_;
};

}  // namespace fabscope
