#pragma once

// One line of a filter or scenario, as tokens that remember their columns.

#include <string>
#include <string_view>
#include <vector>

#include "core/base/input_error.h"

namespace fabscope {

/// A mistake at a column, counted from 1.
class SyntaxError : public InputError {
 public:
  SyntaxError(std::size_t at, const std::string& message) : InputError(message), column(at) {}

  /// The line with a caret under the mistake, indented, on two lines.
  [[nodiscard]] std::string point_at(std::string_view line) const;

  std::size_t column;
};

struct Token {
  enum class Type : std::uint8_t { word, quoted, symbol, end };

  Type type = Type::end;
  std::string_view text;
  std::size_t column = 0;

  [[nodiscard]] bool is(std::string_view spelling) const {
    return type != Type::quoted && text == spelling;
  }
  [[noreturn]] void fail(const std::string& message) const { throw SyntaxError(column, message); }
  template <class... Args>
  [[noreturn]] void fail(FormatString<Args...> format, Args&&... args) const {
    fail(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Fails with "expected …, found …".
  [[noreturn]] void expected(std::string_view what) const;
};

class Tokens {
 public:
  /// Borrows `line`. A '#' outside quotes starts a comment.
  explicit Tokens(std::string_view line);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_end() const { return peek().type == Token::Type::end; }
  Token next();
  /// Takes the next token if it is spelled so.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  void expect_end() const;
  /// Takes a word; `what` names it in the error.
  Token word(std::string_view what);

 private:
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace fabscope
