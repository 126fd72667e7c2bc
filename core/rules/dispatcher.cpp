#include "core/rules/dispatcher.h"

#include "core/rules/general/abridged.h"

namespace fabscope {

Dispatcher::Dispatcher(std::span<const RuleSet> rule_sets, const State& state,
                       std::function<void(Finding)> report, TrafficSink* traffic)
    : rule_sets_(rule_sets),
      court_{&state, std::move(report), &facts_, traffic},
      judges_(rule_sets.size()),
      routes_(1) {
  make_judges({});
}

std::vector<Judge*> Dispatcher::judges() const {
  std::vector<Judge*> made;
  for (const auto& judge : judges_)
    if (judge) made.push_back(judge.get());
  return made;
}

void Dispatcher::make_judges(std::string_view transport) {
  for (std::size_t index = 0; index < rule_sets_.size(); ++index)
    if (rule_sets_[index].begins_with == transport)
      judges_[index] = rule_sets_[index].make_judge(court_);
  subscriptions_.clear();
  const auto enter = [this](const Subscriber& subscriber) {
    for (const auto& subscription : subscriber.subscriptions())
      subscriptions_.push_back(&subscription);
  };
  for (const Judge* judge : judges()) enter(*judge);
  for (const auto& facts : facts_) enter(*facts);
  for (Routes& routes : routes_) routes.by_action = {};
}

bool Dispatcher::is_subscribed_to(std::string_view transport) const {
  return std::ranges::any_of(subscriptions_,
                             [&](const auto* it) { return it->interest.transport == transport; });
}

Dispatcher::Routes& Dispatcher::routes_of(std::string_view transport) {
  if (routes_[latest_].transport == transport) return routes_[latest_];
  for (latest_ = 0; latest_ < routes_.size(); ++latest_)
    if (routes_[latest_].transport == transport) return routes_[latest_];

  const bool is_awaited = std::ranges::count(rule_sets_, transport, &RuleSet::begins_with) != 0;
  if (is_awaited) make_judges(transport);
  // A capture may make up any number of transports.
  constexpr std::size_t max_idle_routes = 32;
  if (is_awaited || routes_.size() < max_idle_routes || is_subscribed_to(transport))
    return routes_.emplace_back(std::string(transport));
  return routes_[latest_ = 0];
}

bool Dispatcher::is_about(const Event& event, ObjectType type) const {
  if (const std::optional<ObjectType> made = type_made_by(event)) return made == type;
  const Object* object = court_.state->find(event.object);
  return object != nullptr && object->type == type;
}

void Dispatcher::dispatch(const Event& event) {
  if (event.action == Action::injected && event.name == lie_fault) court_.liar = event.actor;
  Routes& routes = routes_of(event.transport);
  std::optional<Subscriptions>& route = routes.by_action[raw(event.action)];
  if (!route)
    std::ranges::copy_if(subscriptions_, std::back_inserter(route.emplace()), [&](const auto* it) {
      return it->interest.has(event.action) &&
             (it->interest.transport.empty() || it->interest.transport == routes.transport);
    });
  for (const auto* subscription : *route) {
    const Interest& interest = subscription->interest;
    if ((interest.name.empty() || interest.name == event.name) &&
        (!interest.type || is_about(event, *interest.type)))
      subscription->handler(event);
  }
  if (begins_abridged_trace(event)) {
    rule_sets_ = {};
    subscriptions_.clear();
    for (Routes& it : routes_) it.by_action = {};
  }
}

}  // namespace fabscope
