#pragma once

#include <cstdint>
#include <string_view>

namespace fabscope::btl {

struct ConfigToken {
  /// `host:0`, `host:/dev/axon0` and `/dev/axon0`. A comment counts as a line break.
  enum class Type : std::uint8_t { core, host_device, device, line_break, end };

  Type type = Type::end;
  std::string_view text;
  std::size_t offset = 0;
  std::size_t line = 1;
};

/// Splits either configuration file as upstream's flex scanner does: the longest match wins, and
/// the earlier rule on a tie. It borrows the text.
class ConfigLexer {
 public:
  explicit ConfigLexer(std::string_view text) : text_(text), last_newline_(text.rfind('\n')) {}

  ConfigToken next();

 private:
  /// 0 if no line break or comment starts here.
  [[nodiscard]] std::size_t break_length() const;
  ConfigToken take(ConfigToken::Type type, std::size_t length);

  std::string_view text_;
  std::size_t last_newline_;
  std::size_t position_ = 0;
  std::size_t line_ = 1;
};

}  // namespace fabscope::btl
