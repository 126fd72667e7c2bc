#pragma once

#include <map>

#include "core/rules/judge.h"

namespace fabscope::driver {

/// The pins that a module takes to be ended by `free_page_table`, which ends none. Such a pin leaks
/// until its memory is freed, so it may well be gone by the time that the module is unloaded.
class AbandonedPins final : public Subscriber {
 public:
  explicit AbandonedPins(const Court& court);

  /// The calls that abandoned the module's pins, for those that were then revoked.
  [[nodiscard]] std::vector<Evidence> revoked_of(ObjectId module) const;

 private:
  struct Pin {
    ObjectId id;
    ObjectId holder;
    Seq abandoned = Seq::none;
  };

  void add(const Event& event);
  void note_put(const Event& event);
  void note_free(const Event& event);

  std::map<std::uint64_t, Pin> pins_;  ///< Those that were not put, by their tables' addresses.
};

}  // namespace fabscope::driver
