#include "core/transports/scif/rules/rules.h"

#include <algorithm>

#include "core/transports/scif/rules/watch.h"

namespace fabscope::scif {
namespace {

auto watch_sets() {
  return std::array{ring_rules(), message_rules(), reply_rules(),    endpoint_rules(),
                    call_rules(), window_rules(),  transfer_rules(), node_rules()};
}

/// Keeps the roster for all the families.
class ScifRules final : public Judge {
 public:
  explicit ScifRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Action::changed},
                                 .transport = transport_name,
                                 .of_own = {Kind::object, Kind::state, Kind::call, Kind::return_,
                                            Kind::message, Kind::ring, Kind::mapping, Kind::memory,
                                            Kind::wait, Kind::fault}}) {
    static const auto sets = watch_sets();
    watches_.reserve(sets.size());
    for (const WatchSet& set : sets) watches_.push_back(set.make({this, &state_, &facts_}));
  }

  void judge(const Event& event) override {
    if (event.transport != transport_name) {
      if (old_machine_becomes(event, machine_state::idle) && all_awake())
        for (const auto& watch : watches_) watch->on_idle(event);
      return;
    }
    const std::optional<Facts::Passage> passage = facts_.passage(event);
    for (const auto& watch : watches_) {
      watch->see(event);
      if (passage && event.action == Action::sent) watch->on_sent(*passage);
      if (passage && event.action == Action::delivered) watch->on_delivered(*passage);
    }
    facts_.apply(event);
  }

 private:
  [[nodiscard]] bool all_awake() const {
    return std::ranges::none_of(facts_.drivers, [this](const auto& entry) {
      const Facts::Peer* self = facts_.peer_of(entry.first, entry.second.node);
      return state_.is_halted(entry.first) && self != nullptr &&
             self->state != DeviceState::stopped;
    });
  }

  Facts facts_;
  std::vector<std::unique_ptr<Watch>> watches_;
};

}  // namespace

RuleSet rules() {
  RuleSet all{{}, make_judge<ScifRules>, transport_name};
  for (const WatchSet& set : watch_sets())
    std::ranges::copy(set.rules, std::back_inserter(all.rules));
  return all;
}

}  // namespace fabscope::scif
