#pragma once

// What an event's `fields` do not say in JSON: the order and formats of its own values, and the
// numbers behind its objects and words. For a ring's creation:
//
//   parent:object=3 type:word=8 slots modulus start

#include <string>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

struct ShapeEntry {
  std::string_view name;
  Format format = Format::decimal;
  std::uint64_t number = 0;
};

[[nodiscard]] std::string shape_text(const Event& event);

/// The entries borrow the text. Throws InputError.
[[nodiscard]] std::vector<ShapeEntry> parse_shape(std::string_view text);

}  // namespace fabscope
