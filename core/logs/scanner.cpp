#include "core/logs/scanner.h"

#include <algorithm>
#include <charconv>

namespace fabscope {

bool Scanner::at_line_end() const {
  const std::size_t next = rest_.find_first_not_of(' ');
  return next == std::string_view::npos || rest_[next] == '\n';
}

void Scanner::skip_blanks() {
  while (!rest_.empty() && is_blank(rest_[0])) skip(1);
}

bool Scanner::take(std::string_view phrase) {
  Scanner trial = *this;
  for (const char wanted : phrase) {
    if (wanted == ' ') continue;
    trial.skip_blanks();
    if (!trial.rest_.starts_with(wanted)) return false;
    trial.skip(1);
  }
  *this = trial;
  return true;
}

bool Scanner::seek(std::string_view phrase, std::size_t reach) {
  const std::string_view near = rest_.substr(0, reach);
  for (std::size_t at = near.find(phrase[0]); at != std::string_view::npos;
       at = near.find(phrase[0], at + 1)) {
    if (Scanner trial(rest_.substr(at)); trial.take(phrase)) {
      *this = trial;
      return true;
    }
  }
  return false;
}

std::string Scanner::token(Accept accept, Wrap wrap) {
  constexpr std::size_t max_size = 256;
  const auto run = [accept](Scanner& from) {
    const std::string_view near = from.rest_.substr(0, max_size);
    const std::string_view part(near.begin(), std::ranges::find_if_not(near, accept));
    from.skip(part.size());
    return part;
  };
  Scanner trial = *this;
  trial.skip_blanks();
  std::string text(run(trial));
  if (text.empty()) return text;
  *this = trial;
  if (wrap == Wrap::ends || !rest_.starts_with('\n')) return text;
  trial.skip(1);
  const std::string_view more = run(trial);
  if (more.empty() || (wrap == Wrap::if_alone && !trial.at_line_end())) return text;
  *this = trial;
  return (text + std::string(more)).substr(0, max_size);
}

std::optional<std::uint64_t> Scanner::number_after(std::string_view phrase, int base, Wrap wrap) {
  Scanner trial = *this;
  if (!trial.take(phrase)) return std::nullopt;
  if (base == 16) trial.take("0x");
  const std::string digits = trial.token(base == 16 ? is_hex_digit : is_digit, wrap);
  std::uint64_t value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ec != std::errc())
    return std::nullopt;
  *this = trial;
  return value;
}

std::optional<std::uint64_t> Scanner::decimal(Wrap wrap) { return number_after("", 10, wrap); }

std::optional<std::uint64_t> Scanner::hex(Wrap wrap) { return number_after("", 16, wrap); }

std::optional<std::uint64_t> Scanner::decimal_after(std::string_view phrase, Wrap wrap) {
  return number_after(phrase, 10, wrap);
}

std::optional<std::uint64_t> Scanner::hex_after(std::string_view phrase, Wrap wrap) {
  return number_after(phrase, 16, wrap);
}

}  // namespace fabscope
