#pragma once

#include <map>

#include "core/rules/judge.h"

namespace fabscope::driver {

/// The pins that a module takes to be ended by `free_page_table`, which ends none. Such a pin leaks
/// until its memory is freed, so it may well be gone by the time that the module is unloaded.
class AbandonedPins {
 public:
  explicit AbandonedPins(const State& state) : state_(state) {}

  /// Takes the events of nvp2p.
  void see(const Event& event);
  /// The calls that abandoned the module's pins, for those that were then revoked.
  [[nodiscard]] std::vector<Evidence> revoked_of(ObjectId module) const;

 private:
  struct Pin {
    ObjectId id;
    ObjectId holder;
    Seq abandoned = Seq::none;
  };

  const State& state_;
  std::map<std::uint64_t, Pin> pins_;  ///< Those that were not put, by their tables' addresses.
};

}  // namespace fabscope::driver
