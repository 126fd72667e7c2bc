#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

[[nodiscard]] constexpr bool is_digit(char it) { return it >= '0' && it <= '9'; }
[[nodiscard]] constexpr bool is_hex_digit(char it) {
  return is_digit(it) || (it >= 'a' && it <= 'f') || (it >= 'A' && it <= 'F');
}
[[nodiscard]] constexpr bool is_alphabetic(char it) {
  return (it >= 'a' && it <= 'z') || (it >= 'A' && it <= 'Z');
}
[[nodiscard]] constexpr bool is_word_part(char it) {
  return is_digit(it) || is_alphabetic(it) || it == '_';
}
[[nodiscard]] constexpr bool is_host_part(char it) {
  return is_word_part(it) || it == '-' || it == '.';
}
[[nodiscard]] constexpr bool is_blank(char it) { return it == ' ' || it == '\n'; }

/// Reads a log message that a mailer or a terminal may have wrapped anywhere. What does not match
/// is not consumed; to try several steps, work on a copy.
class Scanner {
 public:
  using Accept = bool (*)(char);
  /// What a line break means to a value.
  enum class Wrap : std::uint8_t {
    ends,       ///< The value ends there.
    continues,  ///< It goes on, as it must where fixed text follows it.
    if_alone,   ///< It goes on if the next line holds nothing else, as for a message's last value.
  };

  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] std::string_view rest_of_line() const { return rest_.substr(0, rest_.find('\n')); }
  /// Only spaces are left of the line.
  [[nodiscard]] bool at_line_end() const;
  void skip(std::size_t size) { rest_.remove_prefix(std::min(size, rest_.size())); }
  void skip_blanks();

  /// Spaces and line breaks count for nothing, in the phrase and in the text.
  bool take(std::string_view phrase);
  /// Passes the first such phrase that starts within `reach` characters.
  bool seek(std::string_view phrase, std::size_t reach);

  /// Up to 256 characters that are all accepted.
  std::string token(Accept accept, Wrap wrap = Wrap::ends);
  std::optional<std::uint64_t> decimal(Wrap wrap = Wrap::ends);
  /// With or without "0x".
  std::optional<std::uint64_t> hex(Wrap wrap = Wrap::ends);
  /// A number after a phrase, in the middle of a message.
  std::optional<std::uint64_t> decimal_after(std::string_view phrase, Wrap wrap = Wrap::continues);
  std::optional<std::uint64_t> hex_after(std::string_view phrase, Wrap wrap = Wrap::continues);

 private:
  std::optional<std::uint64_t> number_after(std::string_view phrase, int base, Wrap wrap);

  std::string_view rest_;
};

}  // namespace fabscope
