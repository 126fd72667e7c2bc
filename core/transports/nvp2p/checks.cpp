#include "core/transports/nvp2p/checks.h"

namespace fabscope::nvp2p {
namespace {

constexpr std::array check_families{table_checks, extent_checks, lifetime_checks, call_checks,
                                    pointer_checks};

class PinJudge final : public Judge {
 public:
  explicit PinJudge(const Court& court)
      : Judge(court, {Kind::object, Kind::state, Kind::call, Kind::return_, Kind::message,
                      Kind::mapping, Kind::memory, Kind::callback, Kind::lock}) {
    for (const auto family : check_families)
      checks_.push_back(family().make(*this, state_, ledger_));
  }

  void judge(const Event& event) override {
    const bool own = event.transport == transport_name;
    if (!own && event.action != Action::freed && event.kind() != Kind::lock &&
        !machine_becomes(event, machine_state::finished))
      return;
    for (const auto& check : checks_) check->see(event);
    ledger_.apply(event, state_);
  }

 private:
  Ledger ledger_;
  std::vector<std::unique_ptr<Check>> checks_;
};

}  // namespace

RuleSet rules() {
  RuleSet set{{}, make_judge<PinJudge>, transport_name};
  for (const auto family : check_families)
    for (const Rule* rule : family().rules) set.rules.push_back(rule);
  return set;
}

}  // namespace fabscope::nvp2p
