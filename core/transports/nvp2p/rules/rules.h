#pragma once

#include "core/rules/judge.h"
#include "core/transports/nvp2p/rules/facts.h"

namespace fabscope::nvp2p {

/// A family of rules. All families share one judge, and so one ledger.
class Check : public Pinned {
 public:
  Check(const Judge& judge, const State& state, Ledger& ledger)
      : judge_(judge), state_(state), ledger_(ledger) {}

  /// Gets, with its family's actions, this transport's events and those of other memory, of locks
  /// and of the machine.
  virtual void see(const Event& event) = 0;
  /// Gets each event that begins a call on a provider.
  virtual void see_call(const Event& /*event*/, const CallRecord& /*call*/) {}

 protected:
  const Judge& judge_;
  const State& state_;
  Ledger& ledger_;
};

struct CheckFamily {
  std::vector<const Rule*> rules;
  std::unique_ptr<Check> (*make)(const Judge&, const State&, Ledger&);
  ActionSet actions;
};

template <class T>
std::unique_ptr<Check> make_check(const Judge& judge, const State& state, Ledger& ledger) {
  return std::make_unique<T>(judge, state, ledger);
}

// On the provider.
CheckFamily table_checks();
CheckFamily extent_checks();
CheckFamily lifetime_checks();
// On its clients.
CheckFamily call_checks();
CheckFamily pointer_checks();

RuleSet rules();

}  // namespace fabscope::nvp2p
