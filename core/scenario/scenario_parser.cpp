#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/scenario/core_operations.h"
#include "core/scenario/event_names.h"
#include "core/scenario/fault_syntax.h"

namespace fabscope {
namespace {

constexpr std::size_t max_block_depth = 32;
constexpr std::size_t tab_width = 8;

/// Without the marks that editors and web pages add: a BOM, carriage returns, no-break spaces.
std::string plain_text(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  for (; !text.empty(); text.remove_prefix(1)) {
    const bool no_break_space = text.starts_with("\xc2\xa0");
    if (no_break_space || text.starts_with("\r\n")) text.remove_prefix(1);
    const char letter = text[0] == '\r' ? '\n' : text[0];
    plain += no_break_space ? ' ' : letter;
  }
  return plain;
}

std::size_t indent_of(std::string_view line) {
  std::size_t indent = 0;
  for (const char letter : line.substr(0, line.find_first_not_of(" \t")))
    indent += letter == '\t' ? tab_width - indent % tab_width : 1;
  return indent;
}

/// Names may be used before the line that makes them, so the text is read twice.
class ScenarioParser {
 public:
  ScenarioParser(std::string_view text, const Registry& registry)
      : text_(plain_text(text)),
        source_lines_(split(text_, '\n')),
        registry_(registry),
        statements_(scenario_, registry) {}

  Scenario parse(std::string_view source, const Parameters& settings) {
    try {
      read_lines();
      for (Line line : lines_) collect_names(line);
      apply(settings, source);
      for (next_ = 0; next_ < lines_.size();) parse_top_line();
      check_self_uses();
      check_members(scenario_.declarations);
      for (const Scenario::ThreadPlan& thread : scenario_.threads) check_members(thread.body);
      for (const Scenario::Callback& callback : scenario_.callbacks) check_members(callback.body);
    } catch (const SyntaxError& error) {
      throw InputError("{}:{}:{}: {}\n{}", source, statements_.line, error.column, error.what(),
                       error.point_at(source_lines_[statements_.line - 1]));
    }
    // A process without threads is the place of a hosted program.
    if (scenario_.threads.empty() && std::ranges::count(scenario_.variables, handle_type::process,
                                                        &Scenario::Variable::type) == 0)
      throw InputError("{}: the scenario has no thread, so there is nothing to run", source);
    scenario_.source = source;
    scenario_.unknown_names = unknown_names_in(scenario_, registry_);
    return std::move(scenario_);
  }

 private:
  struct Line {
    std::size_t number;
    std::size_t indent;
    Tokens tokens;
  };

  void read_lines() {
    for (const std::string_view text : source_lines_) {
      ++statements_.line;
      const Tokens tokens(text);
      if (!tokens.at_end()) lines_.push_back({statements_.line, indent_of(text), tokens});
    }
  }

  /// The whole text may be indented, as it is when pasted from a page.
  [[nodiscard]] bool at_top(const Line& line) const { return line.indent <= lines_[0].indent; }

  void collect_names(Line& line) {
    statements_.line = line.number;
    Tokens& tokens = line.tokens;
    if (!at_top(line)) {
      if (!tokens.peek(1).is("=")) return;
      const std::string_view type = statements_.find_operation(tokens.peek(2)).makes;
      if (!type.empty()) statements_.define(tokens.peek(), type);
      return;
    }
    statements_.scope = 0;
    const Token keyword = tokens.next();
    const Operation* declaration = registry_.find_declaration(keyword.text);
    if (declaration != nullptr) {
      statements_.define(tokens.peek(), declaration->makes);
      for (const std::string_view suffix : split(declaration->actor_suffixes, ','))
        actors_.push_back(fmt::format("{}{}", tokens.peek().text, suffix));
    } else if (keyword.is("thread")) {
      statements_.define(tokens.peek(), handle_type::thread);
      actors_.emplace_back(tokens.peek().text);
    } else if (keyword.is("callback")) {
      collect_callback(tokens.peek());
    } else if (keyword.is("param")) {
      collect_parameter(tokens);
    } else {
      require_keyword(keyword, tokens);
    }
    statements_.scope = line.number;
  }

  void collect_callback(const Token& name) {
    require_name(name);
    for (const Scenario::Callback& callback : scenario_.callbacks)
      if (callback.name == name.text) name.fail("there is already a callback '{}'", name.text);
    scenario_.callbacks.push_back({std::string(name.text)});
  }

  void collect_parameter(Tokens& tokens) {
    const Token name = tokens.next();
    require_name(name);
    tokens.expect("=");
    if (!statements_.filter_scope.constants.emplace(name.text, tokens.word("a value").text).second)
      name.fail("there is already a parameter '{}'", name.text);
    tokens.expect_end();
  }

  void require_keyword(const Token& keyword, const Tokens& rest) const {
    std::vector<std::string_view> known{"param",  "thread", "callback", "fault",
                                        "expect", "excuse", "limit"};
    if (std::ranges::find(known, keyword.text) != known.end()) return;
    if (registry_.find_operation(keyword.text) != nullptr || keyword.is("repeat") ||
        rest.peek().is("="))
      keyword.fail("this line belongs in a thread or callback: indent it below one");
    for (const Operation* operation : registry_.operations())
      if (operation->declare != nullptr) known.push_back(operation->name);
    keyword.fail("unknown keyword '{}'{}", keyword.text, suggestion(keyword.text, known));
  }

  void apply(const Parameters& settings, std::string_view source) {
    Parameters& parameters = statements_.filter_scope.constants;
    std::vector<std::string_view> known;
    for (const auto& parameter : parameters) known.emplace_back(parameter.first);
    for (const auto& [name, value] : settings) {
      if (!parameters.contains(name))
        throw InputError("{}: the scenario has no parameter '{}'{}", source, name,
                         suggestion(name, known));
      parameters[name] = value;
    }
  }

  Line& take_line() {
    Line& line = lines_[next_++];
    statements_.line = line.number;
    return line;
  }

  void parse_top_line() {
    Line& line = take_line();
    Tokens& tokens = line.tokens;
    if (!at_top(line))
      tokens.peek().fail("this line is indented, but not below a thread or callback");
    statements_.scope = line.number;
    statements_.callback.reset();
    const Token keyword = tokens.next();
    if (keyword.is("thread")) parse_thread(tokens);
    if (keyword.is("callback")) parse_callback(tokens);
    if (keyword.is("fault")) scenario_.faults.push_back(parse_fault(tokens, statements_));
    if (keyword.is("expect")) parse_expectation(tokens);
    if (keyword.is("excuse")) parse_excuse(tokens);
    if (keyword.is("limit")) parse_limits(tokens);
    if (const Operation* declaration = registry_.find_declaration(keyword.text))
      parse_declaration(tokens, *declaration);
  }

  void parse_declaration(Tokens& tokens, const Operation& declaration) {
    const Token name = tokens.next();
    Statement statement{.operation = &declaration,
                        .variable = statements_.find_variable(name),
                        .line = statements_.line};
    statements_.parse_arguments(tokens, statement);
    tokens.expect_end();
    for (std::size_t index = 0; index < declaration.arguments.size(); ++index) {
      if (declaration.arguments[index].type != Argument::Type::handle ||
          statement.values[index] == reference::absent)
        continue;
      const std::size_t used = statement.values[index] - reference::first;
      if (used > statement.variable)
        name.fail("declare '{}' before '{}'", scenario_.variables[used].name, name.text);
    }
    while (!declaration.member_types.empty() && next_ < lines_.size() && !at_top(lines_[next_]))
      statements_.parse_typed_member(take_line().tokens, statement);
    scenario_.declarations.push_back(std::move(statement));
  }

  void parse_thread(Tokens& tokens) {
    Scenario::ThreadPlan thread{.variable = statements_.find_variable(tokens.next())};
    if (!tokens.accept("on") && !tokens.accept("in"))
      tokens.peek().expected("'on NODE' or 'in PROCESS'");
    const Token home = tokens.word("a node or process");
    thread.home = statements_.find_variable(home);
    const std::string_view type = scenario_.variables[thread.home].type;
    const bool has_processors = std::ranges::any_of(
        registry_.operations(),
        [&](const Operation* it) { return it->runs_threads && it->makes == type; });
    if (type != handle_type::node && type != handle_type::process && !has_processors)
      home.fail("'{}' is a {}, but a thread needs a node or process", home.text, type);
    tokens.expect_end();
    thread.body = parse_block(lines_[0].indent, 0);
    scenario_.threads.push_back(std::move(thread));
  }

  void parse_callback(Tokens& tokens) {
    const auto callback =
        std::ranges::find(scenario_.callbacks, tokens.next().text, &Scenario::Callback::name);
    const std::array options{Argument{.name = "times", .fallback = 0, .min = 1}};
    callback->times = statements_.parse_arguments(tokens, options, "a callback")[0];
    tokens.expect_end();
    statements_.callback = callback - scenario_.callbacks.begin();
    callback->body = parse_block(lines_[0].indent, 0);
  }

  Statements parse_block(std::size_t outer_indent, std::size_t depth) {
    Statements block;
    const std::size_t first = next_;
    while (next_ < lines_.size() && lines_[next_].indent > outer_indent) {
      Line& line = take_line();
      if (line.indent != lines_[first].indent)
        line.tokens.peek().fail("this line's indentation matches no line above it");
      if (line.tokens.peek().is("repeat")) {
        Statement repeat = parse_repeat(line, depth);
        // A loop with nothing to do would spin without ever taking a step.
        if (repeat.count != 0 && !repeat.body.empty()) block.push_back(std::move(repeat));
      } else if (line.tokens.peek().is("wait") && !line.tokens.peek(1).is("idle")) {
        block.push_back(parse_wait(line.tokens));
      } else {
        block.push_back(statements_.parse_call(line.tokens));
      }
    }
    return block;
  }

  Statement parse_repeat(Line& line, std::size_t depth) {
    const Token keyword = line.tokens.next();
    if (depth == max_block_depth) keyword.fail("repeats are nested too deeply");
    Statement repeat{
        .count = statements_.parse_value(line.tokens.word("a count"), {.name = "the count"}),
        .line = line.number};
    line.tokens.expect_end();
    if (next_ == lines_.size() || lines_[next_].indent <= line.indent)
      keyword.fail("repeat needs indented lines below it");
    repeat.body = parse_block(line.indent, depth + 1);
    return repeat;
  }

  Statement parse_wait(Tokens& tokens) {
    tokens.next();
    if (!tokens.accept("until")) tokens.peek().expected("'idle' or 'until FILTER'");
    Statement wait{.watch = parse_watch(tokens), .line = statements_.line};
    wait.count = parse_count(tokens).value_or(1);
    return wait;
  }

  std::size_t parse_watch(Tokens& tokens) {
    scenario_.watches.push_back(Filter::parse(tokens, statements_.filter_scope));
    return scenario_.watches.size() - 1;
  }

  /// An optional `times=N` that ends the line.
  std::optional<std::uint64_t> parse_count(Tokens& tokens) {
    std::optional<std::uint64_t> count;
    if (tokens.accept("times")) {
      tokens.expect("=");
      count = statements_.parse_value(tokens.word("a count"), {.name = "times"});
    }
    tokens.expect_end();
    return count;
  }

  void parse_expectation(Tokens& tokens) {
    Expectation expectation{.line = statements_.line};
    const bool negated = tokens.accept("no");
    const Token what = tokens.word("'finding', 'no finding', 'reached' or 'never'");
    if (what.is("finding") || what.is("findings")) {
      if (!negated || !tokens.at_end()) expectation.rule = parse_rule(tokens.word("a rule"));
    } else if (!negated && (what.is("reached") || what.is("never"))) {
      expectation.about = Expectation::About::events;
      expectation.watch = parse_watch(tokens);
    } else {
      constexpr auto known = std::to_array<std::string_view>({"finding", "reached", "never", "no"});
      what.fail("cannot expect '{}'{}", what.text, suggestion(what.text, known));
    }
    expectation.count = negated || what.is("never") ? 0 : parse_count(tokens);
    tokens.expect_end();
    scenario_.expectations.push_back(std::move(expectation));
  }

  [[nodiscard]] std::string_view parse_rule(const Token& name) const {
    const Rule* rule = registry_.find_rule(name.text);
    if (rule == nullptr)
      name.fail("unknown rule '{}'{}", name.text, suggestion(name.text, registry_.rule_names()));
    return rule->name;
  }

  void parse_excuse(Tokens& tokens) {
    const std::vector<std::string_view> known(actors_.begin(), actors_.end());
    for (bool more = true; more; more = !tokens.at_end()) {
      const Token name = tokens.word("an actor");
      if (std::ranges::find(known, name.text) == known.end())
        name.fail("'{}' is not one of the actors: {}{}", name.text, fmt::join(known, ", "),
                  suggestion(name.text, known));
      scenario_.excused.emplace_back(name.text);
      tokens.accept(",");
    }
  }

  void parse_limits(Tokens& tokens) {
    Scenario::Limits& limits = scenario_.limits;
    const std::array options{
        Argument{.name = "steps", .fallback = limits.steps, .min = 1, .max = INT64_MAX},
        Argument{.name = "stall",
                 .type = Argument::Type::duration,
                 .fallback = limits.stall.count(),
                 .min = 1,
                 .max = INT64_MAX},
        Argument{.name = "preempt",
                 .type = Argument::Type::duration,
                 .fallback = limits.preempt.count(),
                 .max = Scenario::Limits::longest_preempt.count()}};
    const EventValues values = statements_.parse_arguments(tokens, options, "limit");
    tokens.expect_end();
    limits = {values[0], Time(values[1]), Time(values[2])};
  }

  void check_members(const Statements& block) {
    for (const Statement& statement : block) {
      check_members(statement.body);
      if (statement.operation == nullptr || statement.operation->check_members == nullptr) continue;
      statements_.line = statement.line;
      statement.operation->check_members(scenario_, statement);
    }
  }

  void check_self_uses() {
    for (const StatementParser::SelfUse& use : statements_.self_uses) {
      std::string_view& type = scenario_.callbacks[use.callback].self_type;
      if (type.empty()) type = use.type;
      statements_.line = use.line;
      if (type != use.type)
        throw SyntaxError(use.column,
                          fmt::format("callback '{}' is for a {} here, but for a {} above",
                                      scenario_.callbacks[use.callback].name, use.type, type));
    }
  }

  std::string text_;
  std::vector<std::string_view> source_lines_;
  const Registry& registry_;
  Scenario scenario_;
  StatementParser statements_;
  std::vector<Line> lines_;
  std::size_t next_ = 0;
  std::vector<std::string> actors_{std::string(network_actor)};
};

}  // namespace

Scenario parse_scenario(std::string_view text, std::string_view source, const Registry& registry,
                        const Parameters& settings) {
  return ScenarioParser(text, registry).parse(source, settings);
}

Statement parse_operation(std::string_view text, Scenario& scenario, const Registry& registry) {
  StatementParser parser(scenario, registry);
  parser.scope = 1;
  Tokens tokens(text);
  Statement statement = parser.parse_call(tokens);
  if (statement.operation->check_members != nullptr)
    statement.operation->check_members(scenario, statement);
  for (const StatementParser::SelfUse& use : parser.self_uses) {
    const Scenario::Callback& callback = scenario.callbacks[use.callback];
    if (!callback.self_type.empty() && callback.self_type != use.type)
      throw SyntaxError(
          use.column, fmt::format("callback '{}' is for a {}", callback.name, callback.self_type));
  }
  return statement;
}

std::string_view scenario_summary(std::string_view text) {
  if (!text.starts_with("# ")) return {};
  return text.substr(2, text.find_first_of("\r\n") - 2);
}

}  // namespace fabscope
