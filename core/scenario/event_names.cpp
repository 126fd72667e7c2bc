#include "core/scenario/event_names.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/scenario/hosted_commands.h"

namespace fabscope {
namespace {

/// "qp-0x1a" becomes "qp-#".
std::string with_numbers_marked(std::string_view name) {
  std::string marked;
  while (!name.empty()) {
    const bool is_hex = name.starts_with("0x");
    const std::size_t end = name.find_first_not_of(is_hex ? "0123456789abcdefx" : "0123456789");
    marked += end == 0 ? name[0] : '#';
    name.remove_prefix(std::clamp<std::size_t>(end, 1, name.size()));
  }
  return marked;
}

void visit_statements(const Statements& block, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    visit_statements(statement.body, visit);
  }
}

void visit_statements(const Scenario& scenario,
                      const std::function<void(const Statement&)>& visit) {
  visit_statements(scenario.declarations, visit);
  for (const Scenario::ThreadPlan& thread : scenario.threads) visit_statements(thread.body, visit);
  for (const Scenario::Callback& callback : scenario.callbacks)
    visit_statements(callback.body, visit);
}

bool holds_objects(std::string_view field, const Registry& registry) {
  bool found = false;
  for (const Shape shape : {Shape(common_fields), Shape(registry.filter_scope().fields)})
    for (const FieldSpec& spec : shape) {
      if (spec.name != field) continue;
      if (spec.format != Format::object) return false;
      found = true;
    }
  return found;
}

/// Each filter, with its line.
std::multimap<std::size_t, const Filter*> filters_of(const Scenario& scenario) {
  std::multimap<std::size_t, const Filter*> filters;
  for (const FaultSpec& fault : scenario.faults) filters.emplace(fault.line, &fault.where);
  for (const Expectation& expectation : scenario.expectations)
    if (expectation.about == Expectation::About::events)
      filters.emplace(expectation.line, &scenario.watches[expectation.watch]);
  visit_statements(scenario, [&](const Statement& statement) {
    if (statement.operation == nullptr && statement.body.empty())
      filters.emplace(statement.line, &scenario.watches[statement.watch]);
  });
  return filters;
}

std::optional<std::string> hint_if_mistaken(const EventNames& names, std::string_view name,
                                            bool is_part) {
  if (is_part ? names.has_part(name) : names.contains(name)) return std::nullopt;
  std::string hint = names.suggestion_for(name);
  // A part may be one of a phrase, which is not listed.
  if (hint.empty() && (is_part || !names.is_complete())) return std::nullopt;
  return hint;
}

}  // namespace

EventNames::EventNames(const Scenario& scenario, const Registry& registry)
    : is_complete_(!hosts_programs(scenario)) {
  std::set<std::string_view> used{core_transport};
  visit_statements(scenario, [&](const Statement& statement) {
    if (statement.operation != nullptr) used.insert(statement.operation->transport);
  });
  for (const Transport& transport : registry.transports())
    if (used.contains(transport.name)) used.insert(transport.builds_on);
  for (const Transport& transport : registry.transports())
    if (used.contains(transport.name)) add(transport);
  for (const std::string_view name : fault_names) listed_.emplace(name);
  for (const Scenario::Callback& callback : scenario.callbacks) own_.insert(callback.name);
  for (const Scenario::Variable& variable : scenario.variables) own_.insert(variable.name);
}

void EventNames::add(const Transport& transport) {
  is_complete_ = is_complete_ && !transport.event_names.empty();
  for (const std::string_view name : split(transport.event_names, ' ')) listed_.emplace(name);
  for (const Operation& operation : transport.operations) {
    listed_.emplace(operation.name);
    // A handle that is given no name has that of its type.
    if (!operation.makes.empty()) own_.emplace(operation.makes);
  }
  for (const StateDiagram& diagram : transport.diagrams)
    for (const StateDiagram::Transition& transition : diagram.transitions)
      listed_.emplace(transition.to);
}

bool EventNames::contains(std::string_view name) const {
  // Waits and links are named by whole phrases.
  if (name.contains(' ') || own_.contains(name) || listed_.contains(name) ||
      listed_.contains(with_numbers_marked(name)) ||
      listed_.contains(fmt::format("{}.*", name.substr(0, name.find('.')))))
    return true;
  // A part is named after its whole, as in "card.nic".
  return std::ranges::any_of(own_, [&](const std::string& whole) {
    return name.starts_with(whole) &&
           listed_.contains(with_numbers_marked(name.substr(whole.size()))) &&
           name.find_first_of(".+", whole.size()) == whole.size();
  });
}

bool EventNames::has_part(std::string_view part) const {
  const auto has_it = [&](const std::string& name) { return name.contains(part); };
  return contains(part) || std::ranges::any_of(own_, has_it) ||
         std::ranges::any_of(listed_, has_it);
}

std::string EventNames::suggestion_for(std::string_view name) const {
  std::vector<std::string> parts;
  const std::string_view whole = name.substr(0, name.find('.'));
  std::vector<std::string_view> candidates(own_.begin(), own_.end());
  for (const std::string& listed : listed_) {
    if (!listed.starts_with('.'))
      candidates.emplace_back(listed);
    else if (own_.contains(whole))
      parts.push_back(fmt::format("{}{}", whole, listed));
  }
  candidates.insert(candidates.begin(), parts.begin(), parts.end());
  return suggestion(name, candidates);
}

std::vector<Scenario::UnknownName> unknown_names_in(const Scenario& scenario,
                                                    const Registry& registry) {
  std::vector<Scenario::UnknownName> unknown;
  std::optional<EventNames> names;
  for (const auto& [line, filter] : filters_of(scenario)) {
    for (const auto& [field, word, is_part] : filter->compared_words()) {
      if (field != "name" && !holds_objects(field, registry)) continue;
      if (!names) names.emplace(scenario, registry);
      for (const std::string_view name : field == "name" ? std::vector{word} : split(word, '/'))
        if (const std::optional<std::string> hint = hint_if_mistaken(*names, name, is_part))
          unknown.push_back({std::string(name),
                             fmt::format("{}:{}: no event or object has the name '{}'{}",
                                         scenario.source, line, name, *hint),
                             is_part});
    }
  }
  return unknown;
}

}  // namespace fabscope
