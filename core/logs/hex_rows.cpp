#include "core/logs/hex_rows.h"

#include <charconv>

#include "core/base/bytes.h"

namespace fabscope {
namespace {

/// Exactly as many digits as fill `bytes`, which a terminal may have wrapped.
bool take_hex_group(Scanner& scanner, MutableBytes bytes) {
  scanner.skip_blanks();
  std::uint64_t value = 0;
  for (std::size_t count = 0; count < 2 * bytes.size(); ++count) {
    if (scanner.rest().starts_with('\n')) scanner.skip(1);
    const std::string_view next = scanner.rest().substr(0, 1);
    unsigned digit = 0;
    if (std::from_chars(next.data(), next.data() + next.size(), digit, 16).ec != std::errc())
      return false;
    value = value << 4U | digit;
    scanner.skip(1);
  }
  write_big_endian(bytes, value);
  return true;
}

bool take_hex_groups(Scanner& scanner, MutableBytes bytes, std::size_t group_size) {
  for (std::size_t at = 0; at < bytes.size(); at += group_size)
    if ((at != 0 && (scanner.rest().empty() || !is_blank(scanner.rest()[0]))) ||
        !take_hex_group(scanner, bytes.subspan(at, group_size)))
      return false;
  return true;
}

}  // namespace

std::optional<HexRow> take_hex_row(Scanner& scanner) {
  constexpr std::size_t word_size = 4;
  HexRow row;
  Scanner trial = scanner;
  const MutableBytes first_word = MutableBytes(row.bytes).first(word_size);
  if (!take_hex_group(trial, first_word)) return std::nullopt;
  if (trial.take(":")) {
    row.offset = read_big_endian(first_word);
    if (*row.offset % HexRow::size != 0 || !take_hex_groups(trial, row.bytes, 1))
      return std::nullopt;
  } else {
    trial = scanner;
    if (!take_hex_groups(trial, row.bytes, word_size)) return std::nullopt;
    // Otherwise a stray word at the end of a line would shift the row that follows it.
    const bool wrapped =
        scanner.rest().substr(0, scanner.rest().size() - trial.rest().size()).contains('\n');
    if (wrapped && !trial.at_line_end()) return std::nullopt;
  }
  scanner = trial;
  return row;
}

}  // namespace fabscope
