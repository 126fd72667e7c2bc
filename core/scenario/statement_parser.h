#pragma once

#include <map>

#include "core/scenario/scenario.h"

namespace fabscope {

/// Parses what a line says about an operation, and resolves the names in it.
class StatementParser {
 public:
  /// The thread or callback that a line belongs to, by the line of its heading; 0 at the top level.
  using Scope = std::size_t;

  /// What is learnt about `this` in a callback, to check its uses against each other.
  struct SelfUse {
    std::size_t callback;
    std::string_view type;
    std::size_t line;
    std::size_t column;
  };

  StatementParser(Scenario& scenario, const Registry& registry);

  /// Each is set before a line is parsed.
  Scope scope = 0;
  std::optional<std::size_t> callback;
  std::size_t line = 0;

  FilterScope filter_scope;  ///< Its constants are the parameters.
  std::vector<SelfUse> self_uses;

  /// Makes the variable in the current scope, or finds it there.
  std::size_t define(const Token& name, std::string_view type);
  [[nodiscard]] std::size_t find_variable(const Token& name) const;

  /// `[name =] operation argument… [-> result]`
  Statement parse_call(Tokens& tokens);
  [[nodiscard]] const Operation& find_operation(const Token& name) const;
  /// Arguments up to the end of the line, `->`, `where` or `once`. Unknown ones go to `members`,
  /// if that is given.
  EventValues parse_arguments(Tokens& tokens, std::span<const Argument> arguments,
                              std::string_view owner, std::vector<Member>* members = nullptr);
  /// Those of the statement's operation.
  void parse_arguments(Tokens& tokens, Statement& statement);
  /// `TYPE NAME [times=N]`, added to a declaration's members.
  void parse_typed_member(Tokens& tokens, Statement& declaration);
  std::uint64_t parse_value(const Token& token, const Argument& argument);
  /// The token's text, or the value of the parameter that it names.
  [[nodiscard]] std::string_view substitute(const Token& token) const;

 private:
  [[nodiscard]] std::uint64_t parse_quantity(const Token& token, const Argument& argument) const;
  Member parse_member(Tokens& tokens) const;
  std::uint64_t parse_handle(const Token& token, const Argument& argument);
  std::uint64_t parse_callback(const Token& token, const Argument& argument);
  [[nodiscard]] std::int64_t parse_result(const Token& token) const;

  Scenario& scenario_;
  const Registry& registry_;
  std::map<std::string, std::multimap<Scope, std::size_t>, std::less<>> variables_by_name_;
};

/// Fails unless the token can name a handle, callback or parameter.
void require_name(const Token& token);

}  // namespace fabscope
