#include "replay/io/utf16.h"

namespace fabscope {
namespace {

void append_utf8(std::string& text, std::uint64_t code) {
  const unsigned tail_count =
      (code >= 0x80 ? 1U : 0U) + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  const unsigned lead = tail_count == 0 ? 0 : 0xff80U >> tail_count;
  text += static_cast<char>(lead | code >> 6 * tail_count);
  for (unsigned tail = tail_count; tail-- != 0;)
    text += static_cast<char>(0x80U | (code >> 6 * tail & 0x3fU));
}

}  // namespace

std::optional<std::endian> utf16_order(ByteView start) {
  if (as_text(start).starts_with("\xff\xfe")) return std::endian::little;
  if (as_text(start).starts_with("\xfe\xff")) return std::endian::big;
  return std::nullopt;
}

Utf16Piece from_utf16(ByteView bytes, std::endian order) {
  constexpr std::uint64_t high_surrogates = 0xd800;
  constexpr std::uint64_t low_surrogates = 0xdc00;
  constexpr std::uint64_t half = 0x3ff;
  constexpr std::uint64_t byte_order_mark = 0xfeff;
  const auto unit_at = [&](std::size_t at) {
    return order == std::endian::big ? read_big_endian(bytes.subspan(at, 2))
                                     : read_little_endian(bytes.subspan(at, 2));
  };
  Utf16Piece piece;
  for (std::size_t& at = piece.used; at + 2 <= bytes.size(); at += 2) {
    const std::uint64_t unit = unit_at(at);
    const bool is_high = (unit & ~half) == high_surrogates;
    if (is_high && at + 4 > bytes.size()) break;
    if (is_high && (unit_at(at + 2) & ~half) == low_surrogates) {
      at += 2;
      append_utf8(piece.text, 0x10000 + ((unit & half) << 10U | (unit_at(at) & half)));
    } else if (is_high || (unit & ~half) == low_surrogates) {
      piece.is_valid = false;
    } else if (unit != byte_order_mark) {
      append_utf8(piece.text, unit);
    }
  }
  return piece;
}

}  // namespace fabscope
