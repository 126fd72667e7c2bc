#pragma once

#include <list>

#include "core/sim/bus.h"
#include "core/sim/thread.h"

namespace fabscope {

/// The actor that faults on links are blamed on.
inline constexpr std::string_view network_actor = "network";

struct Node {
  Node(Tracer& tracer, Faults& faults, Subject machine, std::string_view node_name)
      : name(node_name),
        subject(tracer.create(machine, ObjectType::node, name)),
        memory(tracer, faults, name),
        bus(tracer, faults, subject, name) {}

  std::string name;
  Subject subject;
  Power power;
  Memory memory;
  Bus bus;
  std::function<void()> on_killed;  ///< For whoever watches over it.
};

/// What all transports of a run share.
class Machine : Immovable {
 public:
  struct Setup {
    EventSink* sink;
    ChoiceSource* choices;
    const State* state;  ///< Aimed faults filter on it.
    Layouts layouts;
    std::vector<std::string> defects;
  };

  explicit Machine(Setup setup);

  Tracer tracer;
  Scheduler scheduler;
  Faults faults;
  const Subject subject;
  const Subject network;
  WaitQueue idle_waiters;  ///< Woken when nothing else is left to run.

  Node& add_node(std::string_view name);
  /// Ask where the defect would act: one that nobody asks about counts as not exercised.
  [[nodiscard]] bool has_defect(std::string_view name) const;
  [[nodiscard]] std::span<const std::string> unexercised_defects() const { return unexercised_; }
  /// 1, 2, 3 …, for addresses and test data that must differ across the machine.
  std::uint64_t next_serial() { return ++serial_; }

  /// Calls `undo` when the machine next heals. Until then a lack of progress is not a stall.
  void disturb(std::function<void()> undo);
  /// Ends all faults and disturbances.
  void heal();
  [[nodiscard]] bool healed() const { return healed_; }

 private:
  std::vector<std::string> defects_;
  mutable std::vector<std::string> unexercised_ = defects_;
  std::list<Node> nodes_;
  std::vector<std::function<void()>> remedies_;
  std::uint64_t serial_ = 0;
  bool healed_ = false;
};

}  // namespace fabscope
