#pragma once

#include "core/rules/judge.h"

namespace fabscope {

/// Makes the judges of some rule sets, and gives each event to the handlers that subscribe to it:
/// the judges' in the order of their sets, and then those of the facts.
class Dispatcher : Immovable {
 public:
  /// It borrows the rule sets and the state.
  Dispatcher(std::span<const RuleSet> rule_sets, const State& state,
             std::function<void(Finding)> report, TrafficSink* traffic);

  void dispatch(const Event& event);
  /// Without those that still wait for their transport.
  [[nodiscard]] std::vector<Judge*> judges() const;

 private:
  using Subscriptions = std::vector<const Subscriber::Subscription*>;

  /// Who hears the events of one transport. Each list is made when its action first occurs.
  struct Routes {
    std::string transport;
    std::array<std::optional<Subscriptions>, action_table.size()> by_action;
  };

  Routes& routes_of(std::string_view transport);
  [[nodiscard]] bool is_subscribed_to(std::string_view transport) const;
  void make_judges(std::string_view transport);
  [[nodiscard]] bool is_about(const Event& event, ObjectType type) const;

  std::span<const RuleSet> rule_sets_;
  std::vector<std::unique_ptr<Subscriber>> facts_;
  Court court_;
  std::vector<std::unique_ptr<Judge>> judges_;  ///< One place for each set.
  Subscriptions subscriptions_;
  std::vector<Routes> routes_;  ///< The first serves all transports that nobody names.
  std::size_t latest_ = 0;
};

}  // namespace fabscope
