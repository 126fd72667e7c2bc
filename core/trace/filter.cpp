#include "core/trace/filter.h"

#include <algorithm>

#include "core/trace/describe.h"

namespace fabscope {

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
    if (!fields_) fields_ = fields_of(event_, state_, layouts_);
    return std::ranges::any_of(*fields_, [&](const Field& field) {
      return field.name == node.field && test(node, field);
    });
  }

 private:
  using Operator = Filter::Operator;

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
    // An object answers to any tail of its path.
    return field.text == literal.text ||
           (field.format == Format::object && field.text.ends_with('/' + literal.text));
  }

  static bool test(const Filter::Node& node, const Field& field) {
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
};

bool Filter::matches(const Event& event, const State& state, Layouts layouts) const {
  return empty() || FilterMatcher(*this, event, state, layouts).evaluate(nodes_.size() - 1);
}

}  // namespace fabscope
