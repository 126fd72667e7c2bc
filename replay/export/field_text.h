#pragma once

#include "core/trace/layout.h"

namespace fabscope {

/// The names of the fields, in which one that repeats gets ".2", ".3" and so on.
[[nodiscard]] std::vector<std::string> distinct_names(const Fields& fields);

/// Whether it is a number in JSON, CSV and SQL. Addresses are not, since few readers keep 64 bits.
[[nodiscard]] constexpr bool is_numeric(const Field& field) {
  return field.format == Format::decimal || field.format == Format::signed_decimal ||
         field.format == Format::hex;
}
/// A numeric field in decimal, and any other as `value_text` has it.
[[nodiscard]] std::string plain_text(const Field& field);

/// In quotes, as ASCII.
[[nodiscard]] std::string json_string(std::string_view text);
/// `"name":value` for each, separated by commas.
[[nodiscard]] std::string json_members(const Fields& fields);

}  // namespace fabscope
