#pragma once

// A row of a hex dump, in either of two forms. Other text may be glued to its end.
//
//   00000000 93003204 100000b8 000524d2
//   00000030: 00 00 00 00 a9 00 56 04 00 00 01 e9 00 54 e8 e2

#include <array>

#include "core/logs/scanner.h"

namespace fabscope {

struct HexRow {
  static constexpr std::size_t size = 16;

  std::optional<std::uint64_t> offset;  ///< Rows of words have none.
  std::array<std::uint8_t, size> bytes{};
};

std::optional<HexRow> take_hex_row(Scanner& scanner);

}  // namespace fabscope
