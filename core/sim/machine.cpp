#include "core/sim/machine.h"

#include <algorithm>

namespace fabscope {

Machine::Machine(Setup setup)
    : tracer(*setup.sink),
      scheduler(tracer, *setup.choices),
      faults(scheduler, *setup.choices, *setup.state, setup.layouts),
      subject(tracer.create({}, ObjectType::machine, "machine")),
      network(tracer.create(subject, ObjectType::device, network_actor)),
      defects_(std::move(setup.defects)) {}

Node& Machine::add_node(std::string_view name) {
  return nodes_.emplace_back(tracer, faults, subject, name);
}

bool Machine::has_defect(std::string_view name) const {
  if (std::ranges::find(defects_, name) == defects_.end()) return false;
  std::erase(unexercised_, name);
  return true;
}

void Machine::disturb(std::function<void()> undo) {
  remedies_.push_back(std::move(undo));
  if (std::exchange(healed_, false)) tracer.set_state(subject, machine_state::disturbed);
}

void Machine::heal() {
  if (std::exchange(healed_, true)) return;
  faults.disarm();
  tracer.set_state(subject, machine_state::healed);
  for (const auto& remedy : std::exchange(remedies_, {})) remedy();
  scheduler.note_progress();
}

}  // namespace fabscope
