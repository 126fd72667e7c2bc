#pragma once

#include "core/rules/judge.h"
#include "core/transports/nvp2p/rules/facts.h"

namespace fabscope::nvp2p {

/// A family of rules. All families share one judge, and so one ledger.
class Check : public Immovable {
 public:
  Check(const Judge& judge, const State& state, Facts& facts)
      : judge_(judge), state_(state), facts_(facts) {}

  /// Gets, with its family's actions, this transport's events and those of other memory, of locks
  /// and of the machine.
  virtual void see(const Event& event) = 0;
  /// Gets each event that begins a call on a provider.
  virtual void see_call(const Event& /*event*/, const CallRecord& /*call*/) {}

 protected:
  const Judge& judge_;
  const State& state_;
  Facts& facts_;
};

struct CheckFamily {
  std::vector<const Rule*> rules;
  std::unique_ptr<Check> (*make)(const Judge&, const State&, Facts&);
  Interest actions;
};

template <class T>
std::unique_ptr<Check> make_check(const Judge& judge, const State& state, Facts& facts) {
  return std::make_unique<T>(judge, state, facts);
}

// On the provider.
CheckFamily table_rules();
CheckFamily extent_rules();
CheckFamily lifetime_rules();
// On its clients.
CheckFamily call_rules();
CheckFamily pointer_rules();

RuleSet rules();

}  // namespace fabscope::nvp2p
