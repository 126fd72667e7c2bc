#include "core/scenario/registry.h"

#include <algorithm>
#include <cassert>

#include "core/base/text.h"
#include "core/scenario/core_operations.h"

namespace fabscope {
namespace {

FieldSpec field_for(const Argument& argument) {
  switch (argument.type) {
    case Argument::Type::handle: return {argument.name, Format::object};
    case Argument::Type::word: return {argument.name, Format::word, argument.words};
    case Argument::Type::callback: return {argument.name, Format::word, "empty none given"};
    case Argument::Type::flags: return {argument.name, Format::hex};
    default: return {argument.name, argument.format};
  }
}

template <class T>
const T* first_that(const std::vector<const T*>& items, auto holds) {
  const auto found = std::ranges::find_if(items, [&](const T* item) { return holds(*item); });
  return found == items.end() ? nullptr : *found;
}

}  // namespace

Registry::Registry(std::vector<Transport> transports) : transports_(std::move(transports)) {
  assert(transports_.at(0).name == core_transport);
  for (Transport& transport : transports_) {
    filter_scope_.transports.push_back(transport.name);
    for (Operation& operation : transport.operations) {
      assert(operation.arguments.size() <= max_event_values);
      assert((operation.run != nullptr) + (operation.run_at_once != nullptr) +
                 (operation.declare != nullptr) ==
             1);
      assert(!operation.consumes || operation.arguments.at(0).type == Argument::Type::handle);
      operation.transport = transport.name;
      operation.shape.clear();  // It may come from another registry.
      std::ranges::transform(operation.arguments, std::back_inserter(operation.shape), field_for);
      operations_.push_back(&operation);
      if (operation.consumes) consumers_.push_back(&operation);
      if (transport.name != core_transport && operation.declare == nullptr)
        add_fields(operation.shape);
    }
    for (const Shape shape : transport.shapes) add_fields(shape);
    for (const RuleSet& set : transport.rule_sets) {
      rule_sets_.push_back(set);
      rules_.insert(rules_.end(), set.rules.begin(), set.rules.end());
    }
    layouts_.insert(layouts_.end(), transport.layouts.begin(), transport.layouts.end());
  }
  for (const Layout& layout : layouts_) {
    for (const Header header : layout.headers) {
      for (const BitField& field : header) {
        add_fields(std::array{FieldSpec{field.name, field.format}});
        if (field.text != BitField::Text::none)
          filter_scope_.addresses.emplace(field.name, field.text);
        if (field.label != nullptr) filter_scope_.labels.emplace(field.name, field.label);
      }
    }
  }
  add_fields(timing_fields);
  add_fields(std::array{either_address});
  filter_scope_.addresses.emplace(either_address.name, BitField::Text::ip);
}

void Registry::add_fields(Shape shape) {
  std::vector<FieldSpec>& fields = filter_scope_.fields;
  for (const FieldSpec& spec : shape)
    if (std::ranges::find(fields, spec) == fields.end()) fields.push_back(spec);
}

const Operation* Registry::find_operation(std::string_view name) const {
  return first_that(operations_, [&](auto& it) { return it.name == name && !it.declare; });
}

const Operation* Registry::find_declaration(std::string_view name) const {
  return first_that(operations_, [&](auto& it) { return it.name == name && it.declare; });
}

const Rule* Registry::find_rule(std::string_view name) const {
  return first_that(rules_, [&](const Rule& rule) { return rule.name == name; });
}

bool Registry::serves_as(std::string_view type, std::string_view needed) const {
  constexpr std::string_view either = " or ";
  if (const std::size_t at = needed.find(either); at != std::string_view::npos)
    return serves_as(type, needed.substr(0, at)) ||
           serves_as(type, needed.substr(at + either.size()));
  return type == needed || (needed == handle_type::node && first_that(operations_, [&](auto& it) {
                                                             return it.is_node && it.makes == type;
                                                           }) != nullptr);
}

const Operation* Registry::find_consumer(std::string_view handle_type) const {
  return first_that(consumers_, [&](auto& it) { return it.arguments[0].words == handle_type; });
}

std::vector<std::string_view> Registry::rule_names() const {
  std::vector<std::string_view> names;
  std::ranges::transform(rules_, std::back_inserter(names), &Rule::name);
  return names;
}

void Registry::require_defects(std::span<const std::string> names) const {
  std::vector<std::string_view> known;
  for (const Transport& transport : transports_)
    std::ranges::transform(transport.defects, std::back_inserter(known), &Defect::name);
  for (const std::string& name : names)
    if (std::ranges::find(known, name) == known.end())
      throw InputError("unknown defect '{}'{}", name, suggestion(name, known));
}

}  // namespace fabscope
