#include "core/transports/nvp2p/rules/rules.h"

#include <algorithm>

namespace fabscope::nvp2p {
namespace {

auto check_families() {
  return std::array{table_rules(), extent_rules(), lifetime_rules(), call_rules(), pointer_rules()};
}

class PinRules final : public Judge {
 public:
  explicit PinRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Action::changed, Action::freed, Action::requested,
                                            Action::taken, Action::unlocked},
                                 .transport = transport_name,
                                 .of_own = {Kind::object, Kind::call, Kind::return_, Kind::message,
                                            Kind::mapping, Kind::memory, Kind::callback}}) {
    static const auto families = check_families();
    std::ranges::transform(families, checks_.begin(), [this](const CheckFamily& family) {
      return Seated{family.actions, family.make(*this, state_, facts_)};
    });
  }

  void judge(const Event& event) override {
    if (event.action == Action::changed && event.transport != transport_name &&
        !old_machine_becomes(event, machine_state::finished))
      return;
    if (event.action == Action::called) {
      see_call(event);
      return;
    }
    for (const auto& [actions, check] : checks_)
      if (actions.has(event.action)) check->see(event);
    facts_.apply(event, state_);
  }

 private:
  struct Seated {
    Interest actions = Kind::object;
    std::unique_ptr<Check> check;
  };

  void see_call(const Event& event) {
    std::optional<CallRecord> call = facts_.parse_call(event);
    if (!call) return;
    for (const auto& [actions, check] : checks_) check->see_call(event, *call);
    facts_.begin_call(event.thread, std::move(*call));
  }

  Facts facts_;
  std::array<Seated, std::tuple_size_v<decltype(check_families())>> checks_;
};

}  // namespace

RuleSet rules() {
  RuleSet set{{}, make_judge<PinRules>, transport_name};
  for (const CheckFamily& family : check_families())
    for (const Rule* rule : family.rules) set.rules.push_back(rule);
  return set;
}

}  // namespace fabscope::nvp2p
