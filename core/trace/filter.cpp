#include "core/trace/filter.h"

#include <arpa/inet.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/trace/describe.h"

namespace fabscope {

std::optional<Filter::Subnet> Filter::Subnet::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const bool is_ipv6 = text.contains(':');
  const unsigned own_bit_count = is_ipv6 ? 128 : 32;
  const std::optional<std::uint64_t> length =
      slash == std::string::npos ? own_bit_count : parse_number(text.substr(slash + 1));
  const std::string address = (is_ipv6 ? "" : "::ffff:") + text.substr(0, slash);
  Subnet subnet;
  if (!length || *length > own_bit_count ||
      inet_pton(AF_INET6, address.c_str(), subnet.address.data()) != 1)
    return std::nullopt;
  subnet.bit_count = 128 - own_bit_count + static_cast<unsigned>(*length);
  return subnet;
}

bool Filter::Subnet::contains(const Subnet& other) const {
  const unsigned whole = bit_count / 8;
  const unsigned rest = bit_count % 8;
  return std::equal(address.begin(), address.begin() + whole, other.address.begin()) &&
         (rest == 0 || (address[whole] ^ other.address[whole]) >> (8 - rest) == 0);
}

/// Evaluates a filter on one event, decoding its fields only if the filter gets as far as one.
class FilterMatcher {
 public:
  FilterMatcher(const Filter& filter, const Event& event, const State& state, Layouts layouts)
      : filter_(filter), event_(event), state_(state), layouts_(layouts) {}

  bool evaluate(std::size_t index) {
    const Filter::Node& node = filter_.nodes_[index];
    const auto holds = [this](std::size_t operand) { return evaluate(operand); };
    if (node.op == Operator::all) return std::ranges::all_of(node.operands, holds);
    if (node.op == Operator::any) return std::ranges::any_of(node.operands, holds);
    if (node.op == Operator::negate) return !holds(node.operands[0]);
    if (const auto common = common_field(node.field)) return test(node, *common);
    if (is_timing_field(node.field)) {
      const auto value = event_.value(node.field);
      return value && test(node, {node.field, Format::signed_decimal, *value});
    }
    if (!fields_) fields_ = named_fields();
    return std::ranges::any_of(*fields_, [&](const Field& field) {
      return field.name == node.field && test(node, field);
    });
  }

  /// The result so far has depended on the state.
  [[nodiscard]] bool has_named_objects() const { return has_named_objects_; }

  static bool may_hold(const Filter& filter, const Filter::Node& node,
                       const FieldSummary& summary) {
    const auto may = [&](std::size_t index) {
      return may_hold(filter, filter.nodes_[index], summary);
    };
    if (node.op == Operator::all) return std::ranges::all_of(node.operands, may);
    if (node.op == Operator::any) return std::ranges::any_of(node.operands, may);
    if (node.op == Operator::negate || is_timing_field(node.field)) return true;
    return std::ranges::any_of(summary.ranges_of(node.field), [&](const FieldSummary::Range& it) {
      return may_hold(node, it, summary);
    });
  }

 private:
  using Operator = Filter::Operator;

  static bool may_hold(const Filter::Node& node, const FieldSummary::Range& range,
                       const FieldSummary& summary) {
    if (range.format == Format::object || node.op == Operator::present ||
        node.op == Operator::contains)
      return true;
    const auto is_number = [&](const Filter::Literal& literal) {
      return literal.number && range.format != Format::text;
    };
    if (node.op == Operator::unequal)
      return !is_number(node.literals[0]) || range.least != range.greatest ||
             range.least != node.literals[0].number;
    if (node.op != Operator::equal)
      return compare(node, {{}, range.format, range.least}) ||
             compare(node, {{}, range.format, range.greatest});
    const bool is_common = std::ranges::count(common_fields, node.field, &FieldSpec::name) != 0;
    return std::ranges::any_of(node.literals, [&](const Filter::Literal& literal) {
      if (literal.subnet) return true;
      if (!is_number(literal)) return summary.may_have(node.field, literal.text);
      // The differences wrap, so this holds for signed ranges too.
      const std::uint64_t number = literal.number.value_or(0);
      return number - range.least <= range.greatest - range.least &&
             (is_common || summary.may_have(node.field, number));
    });
  }

  /// Takes only the fields that the filter names, since making text of all the others is slow.
  class NamedFields final : public FieldScanner {
   public:
    NamedFields(const Filter& filter, Fields& fields) : filter_(filter), fields_(fields) {}

    void take_header(Header header, ByteView bytes, std::size_t base) override {
      for (const BitField& spec : header)
        if (filter_.names(spec.name)) decode_header({&spec, 1}, bytes, base, fields_);
    }
    void take_field(const Field& field) override {
      if (filter_.names(field.name)) fields_.push_back(field);
    }

   private:
    const Filter& filter_;
    Fields& fields_;
  };

  [[nodiscard]] Fields named_fields() const {
    const Layout* layout = event_.layout.empty() ? nullptr : find_layout(layouts_, event_.layout);
    const bool names_own = std::ranges::any_of(
        event_.shape, [this](const FieldSpec& it) { return filter_.names(it.name); });
    Fields fields = names_own ? fields_of(event_, state_, {}) : Fields();
    NamedFields scanner(filter_, fields);
    if (layout != nullptr && layout->scan != nullptr)
      layout->scan(event_.bytes, scanner);
    else if (layout != nullptr)
      layout->decode(event_.bytes, fields);
    return fields;
  }

  [[nodiscard]] std::optional<Field> common_field(std::string_view name) const {
    const auto text = [&](std::string_view value) {
      return Field{name, Format::text, 0, std::string(value)};
    };
    const auto object = [&](ObjectId id) {
      return Field{name, Format::object, raw(id), state_.path(id)};
    };
    if (name == "kind") return text(name_of(event_.kind()));
    if (name == "action") return text(name_of(event_.action));
    if (name == "name") return text(event_.name);
    if (name == "transport") return text(event_.transport);
    if (name == "seq") return Field{name, Format::decimal, raw(event_.seq)};
    if (name == "cause") return Field{name, Format::decimal, raw(event_.cause)};
    if (name == "time_ns")
      return Field{name, Format::signed_decimal, static_cast<std::uint64_t>(event_.time.count())};
    if (name == "object") return object(event_.object);
    if (name == "thread") return object(event_.thread);
    if (name == "actor") return object(event_.actor);
    return std::nullopt;
  }

  static bool equals(const Field& field, const Filter::Literal& literal) {
    if (literal.number && field.format != Format::text) return field.number == *literal.number;
    if (literal.subnet) {
      const auto address = Filter::Subnet::parse(field.text);
      return address && literal.subnet->contains(*address);
    }
    // An object answers to any tail of its path.
    return field.text == literal.text ||
           (field.format == Format::object && field.text.ends_with('/' + literal.text));
  }

  bool test(const Filter::Node& node, const Field& field) {
    has_named_objects_ |= field.format == Format::object;
    return compare(node, field);
  }

  static bool compare(const Filter::Node& node, const Field& field) {
    if (node.op == Operator::present) return true;
    const Filter::Literal& first = node.literals[0];
    if (node.op == Operator::contains) return labelled_text(field).contains(first.text);
    if (node.op == Operator::unequal) return !equals(field, first);
    if (node.op == Operator::equal)
      return std::ranges::any_of(node.literals, [&](const auto& it) { return equals(field, it); });
    if (field.format == Format::text) return false;
    const std::uint64_t bound = first.number.value_or(0);
    std::strong_ordering order = field.number <=> bound;
    if (field.format == Format::signed_decimal)
      order = static_cast<std::int64_t>(field.number) <=> static_cast<std::int64_t>(bound);
    else if (first.text.starts_with('-') && bound != 0)
      order = std::strong_ordering::greater;
    switch (node.op) {
      case Operator::less: return std::is_lt(order);
      case Operator::less_equal: return std::is_lteq(order);
      case Operator::greater: return std::is_gt(order);
      default: return std::is_gteq(order);
    }
  }

  const Filter& filter_;
  const Event& event_;
  const State& state_;
  Layouts layouts_;
  std::optional<Fields> fields_;
  bool has_named_objects_ = false;
};

bool Filter::matches(const Event& event, const State& state, Layouts layouts) const {
  return empty() || FilterMatcher(*this, event, state, layouts).evaluate(nodes_.size() - 1);
}

bool Filter::may_match(const Event& event, Layouts layouts) const {
  static const State no_objects;
  FilterMatcher matcher(*this, event, no_objects, layouts);
  return empty() || matcher.evaluate(nodes_.size() - 1) || matcher.has_named_objects();
}

bool Filter::names(std::string_view field) const {
  return std::ranges::any_of(nodes_, [&](const Node& it) { return it.field == field; });
}

bool Filter::needs_timing() const {
  return std::ranges::any_of(nodes_, is_timing_field, &Node::field);
}

std::vector<Filter::Word> Filter::compared_words() const {
  std::vector<Word> words;
  for (const Node& node : nodes_)
    for (const Literal& literal : node.literals)
      if (!literal.number)
        words.push_back({node.field, literal.text, node.op == Operator::contains});
  return words;
}

std::optional<std::string_view> Filter::required_word(std::string_view field) const {
  std::vector<const Node*> conditions;
  if (!empty()) conditions.push_back(&nodes_.back());
  while (!conditions.empty()) {
    const Node& node = *conditions.back();
    conditions.pop_back();
    if (node.op == Operator::all)
      for (const std::size_t operand : node.operands) conditions.push_back(&nodes_[operand]);
    if (node.op == Operator::equal && node.field == field && node.literals.size() == 1 &&
        !node.literals[0].number && !node.literals[0].subnet)
      return node.literals[0].text;
  }
  return std::nullopt;
}

bool Filter::may_match(const FieldSummary& summary) const {
  return empty() || FilterMatcher::may_hold(*this, nodes_.back(), summary);
}

}  // namespace fabscope
