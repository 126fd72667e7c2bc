#include "replay/io/utf16.h"

#include <utf8.h>

namespace fabscope {

std::optional<std::endian> utf16_order(ByteView start) {
  if (as_text(start).starts_with("\xff\xfe")) return std::endian::little;
  if (as_text(start).starts_with("\xfe\xff")) return std::endian::big;
  return std::nullopt;
}

Utf16Piece from_utf16(ByteView bytes, std::endian order) {
  constexpr std::uint64_t byte_order_mark = 0xfeff;
  const auto unit_at = [&](std::size_t at) {
    return order == std::endian::big ? read_big_endian(bytes.subspan(at, 2))
                                     : read_little_endian(bytes.subspan(at, 2));
  };
  Utf16Piece piece;
  // A character at a time, so that a broken one costs no more than itself.
  for (std::size_t& at = piece.used; at + 2 <= bytes.size(); at += 2) {
    std::array<std::uint64_t, 2> units{unit_at(at)};
    const bool is_pair = (units[0] & 0xfc00U) == 0xd800;
    if (is_pair && at + 4 > bytes.size()) break;
    if (is_pair) units[1] = unit_at(at + 2);
    if (units[0] == byte_order_mark) continue;
    try {
      utf8::utf16to8(units.begin(), units.begin() + (is_pair ? 2 : 1),
                     std::back_inserter(piece.text));
      at += is_pair ? 2 : 0;
    } catch (const utf8::invalid_utf16&) {
      piece.is_valid = false;
    }
  }
  return piece;
}

}  // namespace fabscope
