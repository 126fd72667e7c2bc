#include "core/scenario/statement_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/base/text.h"
#include "core/scenario/errno_names.h"

namespace fabscope {
namespace {

constexpr std::size_t max_variables = 10'000;

template <class Range, class Projection>
std::vector<std::string_view> names_in(const Range& range, Projection name) {
  std::vector<std::string_view> names;
  names.reserve(range.size());
  for (const auto& item : range) names.emplace_back(std::invoke(name, item));
  return names;
}

/// The argument that the tokens start with: the one named, or else the next required one.
std::size_t take_argument_name(Tokens& tokens, std::span<const Argument> arguments,
                               const std::vector<bool>& given, std::string_view owner) {
  const Token first = tokens.peek();
  const std::vector<std::string_view> names = names_in(arguments, &Argument::name);
  const auto named = static_cast<std::size_t>(std::ranges::find(names, first.text) - names.begin());
  const bool assigned = tokens.peek(1).is("=");
  // Declarations read better as "fpga card on host".
  const bool preposition = named < names.size() && (first.is("on") || first.is("to"));
  if (assigned && named == names.size())
    first.fail("{} has no argument '{}'{}", owner, first.text, suggestion(first.text, names));
  if (assigned || preposition) {
    if (given[named]) first.fail("'{}' is given twice", first.text);
    tokens.next();
    tokens.accept("=");
    return named;
  }
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (!arguments[index].fallback && !given[index]) return index;
  first.fail("unexpected '{}'{}", first.text,
             names.empty() ? fmt::format(": {} takes no arguments", owner)
                           : fmt::format(": {} takes NAME=VALUE, where NAME is {}", owner,
                                         fmt::join(names, ", ")));
}

std::uint64_t find_word(const Token& token, std::string_view text, const Argument& argument) {
  std::vector<std::string_view> words = split(argument.words, ' ');
  const auto found = std::ranges::find(words, text);
  if (found != words.end() && text != "-") return static_cast<std::uint64_t>(found - words.begin());
  std::erase(words, "-");
  token.fail("'{}' is not one of: {}{}", text, fmt::join(words, ", "), suggestion(text, words));
}

void add_member(Member member, std::vector<Member>& members) {
  constexpr std::size_t max_members = 256;
  if (members.size() == max_members) throw SyntaxError(member.column, "there are too many members");
  if (std::ranges::count(members, member.name, &Member::name) != 0)
    throw SyntaxError(member.column, fmt::format("'{}' is given twice", member.name));
  members.push_back(std::move(member));
}

}  // namespace

void require_name(const Token& token) {
  constexpr std::size_t longest = 64;
  const std::string_view name = token.text;
  if (token.type != Token::Type::word || name.size() > longest ||
      (std::isalpha(static_cast<unsigned char>(name[0])) == 0 && name[0] != '_') ||
      name.find_first_of(".:/%+") != std::string_view::npos)
    token.expected("a name of letters, digits, '_' and '-'");
  for (const std::string_view word :
       {"this", "none", "on", "to", "where", "once", "network", "machine"})
    if (name == word) token.fail("'{}' is reserved and cannot be a name", name);
}

StatementParser::StatementParser(Scenario& scenario, const Registry& registry)
    : filter_scope(registry.filter_scope()), scenario_(scenario), registry_(registry) {
  for (std::size_t index = 0; index < scenario.variables.size(); ++index)
    variables_by_name_[scenario.variables[index].name].emplace(0, index);
  // A run's events do not have them.
  std::erase_if(filter_scope.fields, [](const FieldSpec& it) { return is_timing_field(it.name); });
}

std::size_t StatementParser::define(const Token& name, std::string_view type) {
  require_name(name);
  std::multimap<Scope, std::size_t>& namesakes = variables_by_name_[std::string(name.text)];
  // Only two threads or callbacks may each have a variable of one name.
  const auto known =
      scope == 0 || namesakes.contains(0) ? namesakes.begin() : namesakes.find(scope);
  if (known != namesakes.end()) {
    const Scenario::Variable& variable = scenario_.variables[known->second];
    if (scope == 0 || known->first == 0 || variable.type != type)
      name.fail("'{}' is already the name of a {}", name.text, variable.type);
    return known->second;
  }
  if (scenario_.variables.size() == max_variables) name.fail("the scenario has too many names");
  scenario_.variables.push_back({std::string(name.text), type});
  return namesakes.emplace(scope, scenario_.variables.size() - 1)->second;
}

std::size_t StatementParser::find_variable(const Token& name) const {
  const auto found = variables_by_name_.find(name.text);
  if (found == variables_by_name_.end())
    name.fail("unknown name '{}'{}", name.text,
              suggestion(name.text, names_in(scenario_.variables, &Scenario::Variable::name)));
  const std::multimap<Scope, std::size_t>& namesakes = found->second;
  if (const auto own = namesakes.find(scope); own != namesakes.end()) return own->second;
  if (namesakes.size() > 1)
    name.fail("several threads make a '{}'; give each its own name", name.text);
  return namesakes.begin()->second;
}

const Operation& StatementParser::find_operation(const Token& name) const {
  if (name.type != Token::Type::word) name.expected("an operation");
  if (const Operation* operation = registry_.find_operation(name.text)) return *operation;
  std::vector<std::string_view> known{"repeat"};
  for (const Operation* operation : registry_.operations())
    if (operation->declare == nullptr) known.push_back(operation->name);
  name.fail("unknown operation '{}'{}", name.text, suggestion(name.text, known));
}

Statement StatementParser::parse_call(Tokens& tokens) {
  std::optional<Token> target;
  if (tokens.peek(1).is("=")) {
    target = tokens.next();
    tokens.next();
  }
  const Token name = tokens.next();
  const Operation& operation = find_operation(name);
  Statement statement{.operation = &operation, .line = line};
  parse_arguments(tokens, statement);
  if (target && operation.makes.empty())
    target->fail("{} makes no handle to assign", operation.name);
  if (target) statement.variable = define(*target, operation.makes);
  if (tokens.accept("->")) statement.expected = parse_result(tokens.word("a result"));
  // Outside a process it ends nothing, and the run would go on as if it had.
  if (operation.name == "exit" && !statement.expected) statement.expected = 0;
  tokens.expect_end();
  return statement;
}

void StatementParser::parse_arguments(Tokens& tokens, Statement& statement) {
  const Operation& operation = *statement.operation;
  statement.values =
      parse_arguments(tokens, operation.arguments, operation.name,
                      operation.check_members == nullptr ? nullptr : &statement.members);
}

void StatementParser::parse_typed_member(Tokens& tokens, Statement& declaration) {
  const Token type = tokens.word("a type");
  find_word(type, type.text, {.words = declaration.operation->member_types});
  const Token name = tokens.next();
  require_name(name);
  const std::array options{Argument{.name = "times", .fallback = 1, .min = 1, .max = 16384}};
  add_member({.name = std::string(name.text),
              .text = std::string(type.text),
              .count = parse_arguments(tokens, options, "a member")[0],
              .column = name.column},
             declaration.members);
  tokens.expect_end();
}

Member StatementParser::parse_member(Tokens& tokens) const {
  const Token name = tokens.next();
  require_name(name);
  tokens.next();
  const bool quoted = tokens.peek().type == Token::Type::quoted;
  Token value = quoted ? tokens.next() : tokens.word("a value");
  Member member{.name = std::string(name.text),
                .text = std::string(quoted ? value.text : substitute(value)),
                .column = name.column};
  if (quoted || member.text != value.text) return member;
  value.text = value.text.substr(0, value.text.find_first_of(".+"));
  if (!variables_by_name_.contains(value.text)) return member;
  member.variable = find_variable(value);
  member.text.erase(0, value.text.size());
  return member;
}

EventValues StatementParser::parse_arguments(Tokens& tokens, std::span<const Argument> arguments,
                                             std::string_view owner, std::vector<Member>* members) {
  EventValues values{};
  std::vector<bool> given(arguments.size());
  while (!tokens.at_end() && !tokens.peek().is("->") && !tokens.peek().is("where") &&
         !tokens.peek().is("once")) {
    if (members != nullptr && tokens.peek(1).is("=") &&
        std::ranges::count(arguments, tokens.peek().text, &Argument::name) == 0) {
      add_member(parse_member(tokens), *members);
      continue;
    }
    const std::size_t index = take_argument_name(tokens, arguments, given, owner);
    given[index] = true;
    values[index] = parse_value(tokens.word("a value"), arguments[index]);
  }
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    if (given[index]) continue;
    if (!argument.fallback) tokens.peek().fail("{} needs its argument '{}'", owner, argument.name);
    values[index] = *argument.fallback;
  }
  return values;
}

std::string_view StatementParser::substitute(const Token& token) const {
  const auto parameter = filter_scope.constants.find(token.text);
  return parameter == filter_scope.constants.end() ? token.text : parameter->second;
}

std::uint64_t StatementParser::parse_value(const Token& token, const Argument& argument) {
  if (argument.type == Argument::Type::handle) return parse_handle(token, argument);
  if (argument.type == Argument::Type::callback) return parse_callback(token, argument);
  const std::string_view text = substitute(token);
  if (argument.type == Argument::Type::flags && !parse_number(text)) {
    std::uint64_t bits = 0;
    for (const std::string_view flag : split(text, '+'))
      bits |= std::uint64_t{1} << find_word(token, flag, argument);
    return bits;
  }
  if (argument.type != Argument::Type::word) return parse_quantity(token, argument);
  return find_word(token, text, argument);
}

std::uint64_t StatementParser::parse_quantity(const Token& token, const Argument& argument) const {
  const std::string_view text = substitute(token);
  const bool timed = argument.type == Argument::Type::duration;
  std::optional<std::uint64_t> value = timed ? std::nullopt : parse_number(text);
  if (const auto duration = parse_duration(text); timed && duration)
    value = static_cast<std::uint64_t>(duration->count());
  if (!value) {
    const auto parameters = names_in(filter_scope.constants, &Parameters::value_type::first);
    token.fail("{} must be {}, not '{}'{}", argument.name,
               timed ? "a time such as 5us" : "a whole number", text,
               text == token.text ? suggestion(text, parameters) : "");
  }
  const auto shown = [&](std::uint64_t bound) {
    return timed ? format_duration(Time(bound)) : std::to_string(bound);
  };
  if (*value < argument.min || *value > argument.max)
    token.fail("{} must be from {} to {}, not {}", argument.name, shown(argument.min),
               shown(argument.max), text);
  return *value;
}

std::uint64_t StatementParser::parse_handle(const Token& token, const Argument& argument) {
  if (token.is("this")) {
    if (!callback) token.fail("'this' only has a meaning in a callback");
    self_uses.push_back({*callback, argument.words, line, token.column});
    return reference::self;
  }
  const std::size_t index = find_variable(token);
  if (!registry_.serves_as(scenario_.variables[index].type, argument.words))
    token.fail("'{}' is a {}, but a {} is needed here", token.text, scenario_.variables[index].type,
               argument.words);
  return reference::first + index;
}

std::uint64_t StatementParser::parse_callback(const Token& token, const Argument& argument) {
  if (token.is("none")) return reference::self;
  const auto names = names_in(scenario_.callbacks, &Scenario::Callback::name);
  const auto index = static_cast<std::size_t>(std::ranges::find(names, token.text) - names.begin());
  if (index == names.size())
    token.fail("unknown callback '{}'{}", token.text, suggestion(token.text, names));
  self_uses.push_back({index, argument.words, line, token.column});
  return reference::first + index;
}

std::int64_t StatementParser::parse_result(const Token& token) const {
  std::string_view text = substitute(token);
  if (const auto number = parse_number(text)) return static_cast<std::int64_t>(*number);
  if (text.starts_with('-')) text.remove_prefix(1);
  for (const NamedValue& error : errno_names)
    if (error.name == text) return -static_cast<std::int64_t>(error.value);
  token.fail("unknown result '{}'{}", token.text,
             suggestion(text, names_in(errno_names, &NamedValue::name)));
}

}  // namespace fabscope
