#pragma once

#include "core/rules/subscriber.h"
#include "core/sim/faults.h"

namespace fabscope {

/// The faults and lies that a trace has had, for the rules that ask what explains a failure.
class Strikes final : public Subscriber {
 public:
  explicit Strikes(const Court& court) : Subscriber(court) { on(Action::injected, &Strikes::note); }

  /// Allocations, mappings and commands that were made to fail.
  std::uint64_t refusal_count = 0;
  /// A device or peer has stepped outside its protocol, which explains any number of failures.
  bool has_lie = false;
  bool has_outage = false;  ///< A node has been stalled or killed.

 private:
  void note(const Event& event) {
    has_lie = has_lie || event.name == lie_fault || event.name == "forge";
    has_outage = has_outage || event.name == "stall" || event.name == "kill";
    for (const FaultType type :
         {FaultType::fail_alloc, FaultType::fail_map, FaultType::fail_command})
      refusal_count += event.name == fault_names[raw(type)] ? 1U : 0U;
  }
};

/// Whether the block is another device's memory, which that may refuse to have mapped.
inline bool is_borrowed(const State& state, ObjectId block) {
  const Object* object = state.find(block);
  return object != nullptr && object->transport != core_transport;
}

/// Lets each refusal explain one failed call.
class RefusalBudget {
 public:
  explicit RefusalBudget(const Strikes& strikes) : strikes_(strikes) {}

  /// False if nothing is left.
  bool spend() {
    if (spent_count_ == strikes_.refusal_count) return false;
    ++spent_count_;
    return true;
  }

 private:
  const Strikes& strikes_;
  std::uint64_t spent_count_ = 0;
};

}  // namespace fabscope
