#include "core/base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <utility>

namespace fabscope {
namespace {

struct Unit {
  std::string_view suffix;
  std::uint64_t factor;
};

constexpr std::array size_units{Unit{"KiB", 1U << 10U}, Unit{"MiB", 1U << 20U},
                                Unit{"GiB", 1U << 30U}};
constexpr std::array time_units{Unit{"ns", 1}, Unit{"us", 1'000}, Unit{"ms", 1'000'000},
                                Unit{"s", 1'000'000'000}};

std::optional<std::uint64_t> parse_digits(std::string_view digits, int base, std::uint64_t factor) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end() || __builtin_mul_overflow(value, factor, &value))
    return std::nullopt;
  return value;
}

/// Edits, swaps of neighbours included, that turn one word into the other, ignoring case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [&](std::size_t row, std::size_t column) {
    return std::tolower(static_cast<unsigned char>(from[row - 1])) ==
           std::tolower(static_cast<unsigned char>(to[column - 1]));
  };
  std::vector<std::size_t> current(to.size() + 1);
  for (std::size_t column = 0; column < current.size(); ++column) current[column] = column;
  std::vector<std::size_t> previous = current;
  for (std::size_t row = 1; row <= from.size(); ++row) {
    const std::vector<std::size_t> older = std::exchange(previous, current);
    current[0] = row;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      current[column] = std::min({previous[column] + 1, current[column - 1] + 1,
                                  previous[column - 1] + (same(row, column) ? 0 : 1)});
      if (row > 1 && column > 1 && same(row, column - 1) && same(row - 1, column))
        current[column] = std::min(current[column], older[column - 2] + 1);
    }
  }
  return current.back();
}

/// The length of the printable UTF-8 character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const std::string_view head = text.substr(0, 4);
  const auto* end = head.begin();
  if (utf8::find_invalid(head.begin(), head.end()) == end) return 0;
  const std::uint32_t code = utf8::unchecked::next(end);
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  return is_control || code == 0xfffe || code == 0xffff
             ? 0
             : static_cast<std::size_t>(end - head.begin());
}

}  // namespace

std::optional<std::uint64_t> parse_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  std::uint64_t factor = 1;
  for (const Unit& unit : size_units) {
    if (!text.ends_with(unit.suffix)) continue;
    text.remove_suffix(unit.suffix.size());
    factor = unit.factor;
    break;
  }
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  const auto value = parse_digits(text.substr(hex ? 2 : 0), hex ? 16 : 10, factor);
  if (!value || !negative) return value;
  return *value > INT64_MAX ? std::nullopt : std::optional(0 - *value);
}

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  const auto* unit =
      std::ranges::find_if(time_units, [&](const Unit& it) { return text.ends_with(it.suffix); });
  if (unit == time_units.end()) return std::nullopt;
  text.remove_suffix(unit->suffix.size());
  std::string digits(text);
  std::uint64_t factor = unit->factor;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    for (std::size_t place = point; place < digits.size(); ++place) factor /= 10;
  }
  const auto value = parse_digits(digits, 10, factor);
  if (factor == 0 || !value || *value > INT64_MAX) return std::nullopt;
  return std::chrono::nanoseconds(*value);
}

std::string format_duration(std::chrono::nanoseconds duration) {
  const auto signless = static_cast<std::uint64_t>(duration.count());
  const std::uint64_t magnitude = duration.count() < 0 ? 0 - signless : signless;
  std::size_t unit = 0;
  while (unit + 1 < time_units.size() && magnitude >= time_units[unit + 1].factor) ++unit;
  const std::uint64_t factor = time_units[unit].factor;
  std::string text = fmt::format("{}{}", duration.count() < 0 ? "-" : "", magnitude / factor);
  if (magnitude % factor != 0) {
    text += fmt::format(".{:0{}}", magnitude % factor, unit * 3);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text.append(time_units[unit].suffix);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return {};
  std::string_view nearest;
  std::size_t best = std::max<std::size_t>(2, word.size() / 3 + 2);
  for (const std::string_view candidate : candidates) {
    // "psn", "bth.p" and "ib.bth.psn" are all near "bth.psn".
    const auto extends = [](std::string_view whole, std::string_view tail) {
      return whole.size() > tail.size() && whole.ends_with(tail) &&
             whole[whole.size() - tail.size() - 1] == '.';
    };
    const std::size_t distance = extends(candidate, word) || extends(word, candidate) ||
                                         (word.size() > 2 && candidate.starts_with(word))
                                     ? 1
                                     : edit_distance(word, candidate.substr(0, longest_word));
    if (distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? std::string() : fmt::format("; did you mean '{}'?", nearest);
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char it) { return it < ' ' || it > '~'; }) - text.begin());
    const std::size_t length = plain != 0 ? plain : printable_length(text);
    if (length == 0)
      result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text[0]));
    else
      result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

}  // namespace fabscope
