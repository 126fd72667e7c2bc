#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <utility>

#include "core/base/bytes.h"

namespace fabscope {

/// Text that is put together from many short pieces, without a format to read for each.
class TextBuffer {
 public:
  /// So much is worth a write.
  static constexpr std::size_t full_size = std::size_t{1} << 16U;

  /// Of texts, characters, and numbers in decimal.
  void add(const auto&... pieces) { (add_one(pieces), ...); }
  void add_hex(ByteView bytes) {
    // Without a table, so that the compiler takes many bytes at a time.
    const auto digit = [](unsigned value) {
      return static_cast<char>(value + (value < 10 ? '0' : 'a' - 10));
    };
    char* const out = grow(2 * bytes.size());
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      const unsigned byte = bytes[index];
      out[2 * index] = digit(byte >> 4U);
      out[2 * index + 1] = digit(byte & 0xfU);
    }
  }

  [[nodiscard]] std::string_view text() const { return {buffer_.data(), buffer_.size()}; }
  [[nodiscard]] std::size_t size() const { return buffer_.size(); }
  [[nodiscard]] bool is_full() const { return size() >= full_size; }
  void clear() { buffer_.clear(); }

 private:
  FABSCOPE_INLINE char* grow(std::size_t count) {
    buffer_.resize(buffer_.size() + count);
    return buffer_.end() - count;
  }
  FABSCOPE_INLINE void add_one(char letter) { *grow(1) = letter; }
  FABSCOPE_INLINE void add_one(std::string_view text) {
    if (!text.empty()) std::memcpy(grow(text.size()), text.data(), text.size());
  }
  FABSCOPE_INLINE void add_one(std::integral auto number) {
    constexpr std::size_t longest = 20;
    // Most fields of a header are flags.
    if (std::cmp_less(number, 10) && std::cmp_greater_equal(number, 0)) {
      add_one(static_cast<char>('0' + number));
      return;
    }
    char* start = grow(longest);
    buffer_.resize(static_cast<std::size_t>(std::to_chars(start, start + longest, number).ptr -
                                            buffer_.data()));
  }

  fmt::memory_buffer buffer_;
};

}  // namespace fabscope
