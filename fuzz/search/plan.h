#pragma once

#include "fuzz/search/handle_uses.h"
#include "fuzz/search/program.h"

namespace fabscope {

/// A scenario that programs continue.
struct Stage {
  Stage(Key stage_key, Scenario text);

  Key key;
  Scenario scenario;
  std::vector<HandleUses::Use> uses;
  /// Those of the plan whose transport has a device here, and the core's.
  std::vector<const Operation*> operations;
};

/// What the runs of a state-machine target are made from. It borrows the registry.
class FuzzPlan {
 public:
  FuzzPlan(const Registry& all, std::string_view transport, const FuzzTarget& target);

  /// A key that is not known still names one.
  [[nodiscard]] const Stage& stage(Key key) const;
  /// Null if there is none.
  [[nodiscard]] const Filter* filter(Key key) const;
  [[nodiscard]] bool uses(const Operation& operation) const;
  /// Whether such callers may use the operation, in a thread or in a callback.
  [[nodiscard]] bool allows(const Operation& operation, Callers callers, bool in_callback) const;
  [[nodiscard]] FuzzProgram decode(ByteView input) const {
    return FuzzProgram::decode(input, keyed_);
  }

  const Registry* registry;
  /// The target's own, and then the bare machines of the built-in scenarios.
  std::vector<Stage> stages;
  std::size_t own_stage_count = 0;
  std::vector<const Operation*> operations;  ///< Those of the core and of the target's transports.
  Values values;
  /// From the built-in scenarios, to aim faults and to wait with.
  std::vector<std::pair<Key, Filter>> filters;
  std::vector<FuzzProgram> starting_programs;

 private:
  std::vector<std::pair<Key, const Operation*>> keyed_;
  Lies lies_;
};

}  // namespace fabscope
