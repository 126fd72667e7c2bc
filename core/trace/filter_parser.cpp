#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/trace/filter.h"

namespace fabscope {

namespace {

/// Compared with a value, each of these names stands for several fields.
struct AddressGroup {
  std::string_view name;
  std::string_view members;
};

constexpr auto address_groups = std::to_array<AddressGroup>({
    {"ip.src", "ip.src ipv6.src grh.sgid"},
    {"ip.dst", "ip.dst ipv6.dst grh.dgid"},
    {either_address.name, "ip.src ip.dst ipv6.src ipv6.dst grh.sgid grh.dgid"},
});

}  // namespace

class FilterParser {
 public:
  FilterParser(Tokens& tokens, const FilterScope& scope) : tokens_(tokens), scope_(scope) {}

  Filter parse() {
    parse_list(Operator::any);
    return std::move(filter_);
  }

 private:
  using Operator = Filter::Operator;
  static constexpr std::size_t max_nesting = 64;

  std::size_t add(Filter::Node node) {
    filter_.nodes_.push_back(std::move(node));
    return filter_.nodes_.size() - 1;
  }

  /// Terms joined by `||`, each of which is terms joined by `&&`.
  std::size_t parse_list(Operator op) {
    const bool any = op == Operator::any;
    std::vector<std::size_t> operands;
    while (true) {
      operands.push_back(any ? parse_list(Operator::all) : parse_term());
      if (!tokens_.accept(any ? "||" : "&&") && !tokens_.accept(any ? "or" : "and")) break;
      filter_.text_ += any ? " || " : " && ";
    }
    return operands.size() == 1 ? operands[0] : add({.op = op, .operands = std::move(operands)});
  }

  std::size_t parse_term() {
    if (++depth_ > max_nesting) tokens_.peek().fail("the filter is nested too deeply");
    std::size_t node = 0;
    if (tokens_.accept("!") || tokens_.accept("not")) {
      filter_.text_ += '!';
      node = add({.op = Operator::negate, .operands = {parse_term()}});
    } else if (tokens_.accept("(")) {
      filter_.text_ += '(';
      node = parse_list(Operator::any);
      tokens_.expect(")");
      filter_.text_ += ')';
    } else {
      node = parse_comparison();
    }
    --depth_;
    return node;
  }

  std::size_t parse_comparison() {
    const Token name = tokens_.word("a field name");
    const std::vector<FieldSpec> specs = find_specs(name);
    Filter::Node node{.field = std::string(specs[0].name)};
    filter_.text_ += node.field;
    if (tokens_.peek().is("=")) tokens_.peek().fail("a comparison needs '==', not '='");
    if (tokens_.accept("in")) {
      node.op = Operator::equal;
      tokens_.expect("{");
      filter_.text_ += " in {";
      for (bool more = true; more; more = !tokens_.accept("}")) {
        if (!node.literals.empty()) filter_.text_ += ", ";
        node.literals.push_back(parse_literal(specs, node.op));
        tokens_.accept(",");
      }
      filter_.text_ += '}';
    }
    static constexpr auto operators =
        std::to_array<std::pair<std::string_view, Operator>>({{"==", Operator::equal},
                                                              {"!=", Operator::unequal},
                                                              {"<", Operator::less},
                                                              {"<=", Operator::less_equal},
                                                              {">", Operator::greater},
                                                              {">=", Operator::greater_equal},
                                                              {"contains", Operator::contains}});
    for (const auto& [spelling, op] : operators) {
      if (node.op != Operator::present || !tokens_.accept(spelling)) continue;
      filter_.text_ += fmt::format(" {} ", spelling);
      node.op = op;
      node.literals.push_back(parse_literal(specs, op));
    }
    const auto* group = std::ranges::find(address_groups, node.field, &AddressGroup::name);
    const bool is_own_field = node.op == Operator::present && node.field != either_address.name;
    if (group == address_groups.end() || is_own_field) return add(std::move(node));
    if (node.op != Operator::unequal) return add_for_any(*group, node);
    // As in Wireshark, none of its addresses may be that one.
    node.op = Operator::equal;
    return add(
        {.op = Operator::all,
         .operands = {add_for_any(*group, {}),
                      add({.op = Operator::negate, .operands = {add_for_any(*group, node)}})}});
  }

  std::size_t add_for_any(const AddressGroup& group, const Filter::Node& comparison) {
    Filter::Node any{.op = Operator::any};
    for (const std::string_view member : split(group.members, ' ')) {
      Filter::Node node = comparison;
      node.field = member;
      // A field of 16 bytes holds an IPv4 address in its mapped form.
      if (node.op == Operator::equal && !member.starts_with("ip."))
        for (Filter::Literal& literal : node.literals)
          if (!literal.text.contains(':')) literal.text = "::ffff:" + literal.text;
      any.operands.push_back(add(std::move(node)));
    }
    return add(std::move(any));
  }

  [[nodiscard]] std::vector<FieldSpec> find_specs(const Token& token) const {
    // As JSON output and Wireshark spell them.
    std::string_view name = token.text;
    for (const std::string_view prefix : {"fields.", "infiniband."})
      if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    if (name == "frame.number") name = "frame";
    std::vector<FieldSpec> specs;
    std::vector<std::string_view> known;
    for (const Shape shape : {Shape(common_fields), Shape(scope_.fields)}) {
      for (const FieldSpec& spec : shape) {
        known.push_back(spec.name);
        if (spec.name == name) specs.push_back(spec);
      }
    }
    if (!specs.empty()) return specs;
    // Lists show only the last part of a name.
    const auto longer = std::ranges::find_if(
        known,
        [tail = fmt::format(".{}", name)](std::string_view it) { return it.ends_with(tail); });
    if (longer != known.end())
      token.fail("unknown field '{}'; did you mean '{}'?", token.text, *longer);
    token.fail("unknown field '{}'{}", token.text, suggestion(name, known));
  }

  /// The words that a field can equal, or nothing if any text will do.
  [[nodiscard]] std::optional<std::vector<std::string_view>> words_for(Shape specs) const {
    const std::string_view name = specs[0].name;
    std::vector<std::string_view> words;
    if (name == "kind") return std::vector(kind_names.begin(), kind_names.end());
    if (name == "transport") return scope_.transports;
    if (name == "action") {
      for (const ActionInfo& action : action_table) words.push_back(action.name);
      return words;
    }
    for (const FieldSpec& spec : specs) {
      if (spec.format == Format::text || spec.format == Format::object) return std::nullopt;
      std::ranges::copy(split(spec.words, ' '), std::back_inserter(words));
    }
    constexpr std::uint64_t labelled_values = 0x1000;
    if (const auto label = scope_.labels.find(name); label != scope_.labels.end())
      for (std::uint64_t value = 0; value < labelled_values; ++value)
        if (!label->second(value).empty()) words.push_back(label->second(value));
    return words;
  }

  Filter::Literal take_literal(const Token& token) {
    if (token.type != Token::Type::word && token.type != Token::Type::quoted)
      token.expected("a value");
    Filter::Literal literal{.text = std::string(token.text)};
    if (token.type == Token::Type::word) {
      if (const auto found = scope_.constants.find(token.text); found != scope_.constants.end())
        literal.text = found->second;
      literal.number = parse_number(literal.text);
      if (const auto duration = parse_duration(literal.text))
        literal.number = static_cast<std::uint64_t>(duration->count());
      filter_.text_ += literal.text;
    } else {
      filter_.text_ +=
          fmt::format("{0}{1}{0}", literal.text.contains('"') ? '\'' : '"', literal.text);
    }
    return literal;
  }

  Filter::Literal parse_literal(Shape specs, Operator op) {
    const Token token = tokens_.next();
    Filter::Literal literal = take_literal(token);
    const bool ordered = op >= Operator::less && op <= Operator::greater_equal;
    const bool textual =
        std::ranges::all_of(specs, [](auto it) { return it.format == Format::text; });
    if (ordered && textual) token.fail("'{}' is text and has no order", specs[0].name);
    if (ordered && !literal.number) token.expected("a number");
    if (op == Operator::contains || (literal.number && !textual)) return literal;
    if (const auto found = scope_.addresses.find(specs[0].name); found != scope_.addresses.end()) {
      if (found->second == BitField::Text::ip && literal.text.contains('/')) {
        literal.subnet = Filter::Subnet::parse(literal.text);
        if (!literal.subnet) token.expected("a subnet, such as 10.1.0.0/16");
        return literal;
      }
      const std::optional<std::string> address = normal_address(found->second, literal.text);
      if (!address) token.expected("one whole address");
      literal.text = *address;
    }
    const auto words = words_for(specs);
    if (words && words->empty()) token.expected("a number");
    if (words && std::ranges::find(*words, literal.text) == words->end())
      token.fail("'{}' is not a value of {}{}", literal.text, specs[0].name,
                 suggestion(literal.text, *words));
    return literal;
  }

  Tokens& tokens_;
  const FilterScope& scope_;
  Filter filter_;
  std::size_t depth_ = 0;
};

Filter Filter::parse(Tokens& tokens, const FilterScope& scope) {
  return FilterParser(tokens, scope).parse();
}

Filter Filter::parse(std::string_view text, const FilterScope& scope) {
  Tokens tokens(text);
  if (tokens.at_end()) return {};
  Filter filter = parse(tokens, scope);
  if (!tokens.at_end()) tokens.peek().expected("an operator or the end of the filter");
  return filter;
}

Filter Filter::parse_option(std::string_view text, const FilterScope& scope) try {
  return parse(text, scope);
} catch (const SyntaxError& error) {
  throw InputError("--filter, column {}: {}\n{}", error.column, error.what(), error.point_at(text));
}

}  // namespace fabscope
