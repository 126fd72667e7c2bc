#pragma once

#include "core/trace/layout.h"
#include "replay/export/text_buffer.h"

namespace fabscope {

/// "name.2" for one that has come once before, and so on.
[[nodiscard]] std::string repeated_name(std::string_view name, std::size_t earlier_count);
[[nodiscard]] std::vector<std::string> distinct_names(const Fields& fields);

/// Whether it is a number in JSON, CSV and SQL. Addresses are not, since few readers keep 64 bits.
[[nodiscard]] constexpr bool is_numeric(Format format) {
  return format == Format::decimal || format == Format::signed_decimal || format == Format::hex;
}

/// In quotes, as ASCII.
[[nodiscard]] std::string json_string(std::string_view text);
void add_json_string(TextBuffer& out, std::string_view text);

}  // namespace fabscope
