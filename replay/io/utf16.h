#pragma once

// Windows saves text as UTF-16. A static program cannot load iconv's converters, hence this one.

#include <bit>
#include <optional>
#include <string>

#include "core/base/bytes.h"

namespace fabscope {

/// By its byte order mark. Nothing if the text is not UTF-16.
[[nodiscard]] std::optional<std::endian> utf16_order(ByteView start);

struct Utf16Piece {
  std::string text;      ///< As UTF-8, without byte order marks.
  std::size_t used = 0;  ///< A character that is cut off at the end is left for the next piece.
  bool is_valid = true;  ///< Otherwise half a surrogate pair has been passed over.
};

[[nodiscard]] Utf16Piece from_utf16(ByteView bytes, std::endian order);

}  // namespace fabscope
