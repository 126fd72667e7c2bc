#pragma once

// What the four words of a node message mean, which depends on its opcode.

#include "core/trace/layout.h"

namespace fabscope::scif {

enum class Numbering : std::uint8_t { mpss3, mainline };

/// Every field that `name_payload` can give.
[[nodiscard]] Header payload_fields();
/// The opcode, and all of those.
[[nodiscard]] std::string_view payload_headline();

/// Appends a field for each word that has a meaning. `opcode` is its name, or empty if it has none.
/// `bytes` must hold a whole message.
void name_payload(std::string_view opcode, Numbering numbering, ByteView bytes, Fields& fields);

}  // namespace fabscope::scif
