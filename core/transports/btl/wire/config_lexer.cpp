#include "core/transports/btl/wire/config_lexer.h"

#include <algorithm>

#include "core/logs/scanner.h"

namespace fabscope::btl {
namespace {

bool in_device_name(char letter) { return is_host_part(letter) || letter == '/' || letter == '\\'; }

std::size_t run_length(std::string_view text, bool (*belongs)(char)) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, belongs) - text.begin());
}

}  // namespace

std::size_t ConfigLexer::break_length() const {
  const std::string_view rest = text_.substr(position_);
  if (rest.starts_with("/*")) {
    const std::size_t close = rest.find("*/", 2);
    return close == std::string_view::npos ? rest.size() : close + 2;
  }
  // The newline is part of a comment's pattern, so a last line without one has no comment.
  const bool line_ends = last_newline_ != std::string_view::npos && last_newline_ >= position_;
  if (line_ends && (rest[0] == '\n' || rest[0] == '#' || rest.starts_with("//")))
    return rest.find('\n') + 1;
  return 0;
}

ConfigToken ConfigLexer::take(ConfigToken::Type type, std::size_t length) {
  const ConfigToken token{type, text_.substr(position_, length), position_, line_};
  position_ += length;
  line_ += static_cast<std::size_t>(std::ranges::count(token.text, '\n'));
  return token;
}

ConfigToken ConfigLexer::next() {
  using Type = ConfigToken::Type;
  for (; position_ < text_.size(); ++position_) {
    if (const std::size_t length = break_length(); length != 0)
      return take(Type::line_break, length);
    const std::string_view rest = text_.substr(position_);
    const std::size_t host = run_length(rest, is_host_part);
    if (host != 0 && rest.substr(host).starts_with(':')) {
      const std::size_t tail = run_length(rest.substr(host + 1), in_device_name);
      if (tail != 0)
        return take(tail == 1 && is_digit(rest[host + 1]) ? Type::core : Type::host_device,
                    host + 1 + tail);
    }
    if (const std::size_t length = run_length(rest, in_device_name); length != 0)
      return take(Type::device, length);
  }
  return take(Type::end, 0);
}

}  // namespace fabscope::btl
