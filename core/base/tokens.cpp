#include "core/base/tokens.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/text.h"

namespace fabscope {
namespace {

// Longer symbols come before their prefixes.
constexpr auto symbols = std::to_array<std::string_view>(
    {"->", "==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "=", "(", ")", "{", "}", ","});

std::size_t word_length(std::string_view text) {
  const auto in_word = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || std::string_view("_.:/%+-").contains(letter);
  };
  std::size_t length = 0;
  while (length < text.size() && in_word(text[length]) && !text.substr(length).starts_with("->"))
    ++length;
  return length;
}

}  // namespace

std::string SyntaxError::point_at(std::string_view line) const {
  constexpr std::size_t reach = 100;
  const std::size_t start = std::min(line.size(), column > reach ? column - reach : 0);
  std::string shown(line.substr(start, 2 * reach));
  std::ranges::replace(shown, '\t', ' ');
  return fmt::format("  {}\n  {:>{}}", printable(shown), "^", column - start);
}

void Token::expected(std::string_view what) const {
  fail(type == Type::end ? fmt::format("expected {}", what)
                         : fmt::format("expected {}, found '{}'", what, text));
}

Tokens::Tokens(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t at = line.find_first_not_of(" \t"); at < line.size() && line[at] != '#';
       at = line.find_first_not_of(" \t", end)) {
    const std::string_view rest = line.substr(at);
    const auto* symbol =
        std::ranges::find_if(symbols, [&](std::string_view it) { return rest.starts_with(it); });
    Token token{Token::Type::word, rest.substr(0, word_length(rest)), at + 1};
    if (rest[0] == '"' || rest[0] == '\'') {
      const std::size_t close = rest.find(rest[0], 1);
      if (close == std::string_view::npos) token.fail("this quote is never closed");
      token = {Token::Type::quoted, rest.substr(1, close - 1), at + 1};
    } else if (symbol != symbols.end()) {
      token = {Token::Type::symbol, *symbol, at + 1};
    } else if (token.text.empty()) {
      const auto length = std::max(1, std::countl_one(static_cast<std::uint8_t>(rest[0])));
      token.fail("unexpected character '{}'",
                 printable(rest.substr(0, static_cast<std::size_t>(length))));
    }
    tokens_.push_back(token);
    end = at + token.text.size() + (token.type == Token::Type::quoted ? 2 : 0);
  }
  tokens_.push_back({Token::Type::end, {}, end + 1});
}

const Token& Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

Token Tokens::next() {
  const Token token = peek();
  ++position_;
  return token;
}

bool Tokens::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  ++position_;
  return true;
}

void Tokens::expect(std::string_view spelling) {
  if (!accept(spelling)) peek().expected(fmt::format("'{}'", spelling));
}

void Tokens::expect_end() const {
  if (!at_end()) peek().expected("the end of the line");
}

Token Tokens::word(std::string_view what) {
  if (peek().type != Token::Type::word) peek().expected(what);
  return next();
}

}  // namespace fabscope
