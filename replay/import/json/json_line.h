#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fabscope {

/// A JSON object of plain values, with one object of plain values under "fields".
struct JsonLine {
  struct Member {
    std::string name;
    /// Of a whole number, which wraps if it is negative, or of a boolean.
    std::optional<std::uint64_t> number;
    bool negative = false;
    std::optional<std::string> text;
  };

  /// Nothing if the text is not such an object. Nulls and deeper values are left out.
  static std::optional<JsonLine> parse(std::string_view text);

  [[nodiscard]] const Member* member(std::string_view name) const;
  [[nodiscard]] const Member* field(std::string_view name) const;
  /// Nothing unless the member is a string.
  [[nodiscard]] std::optional<std::string_view> text(std::string_view name) const;

  std::vector<Member> members;
  std::vector<Member> fields;
  std::uint64_t line_number = 0;
  std::string_view why_malformed;  ///< Of a line that could not be parsed, if more is known.
};

}  // namespace fabscope
