#include "fuzz/handle_uses.h"

#include <fmt/core.h>

#include "core/scenario/core_operations.h"

namespace fabscope {

HandleUses::HandleUses(Scenario& scenario, const Registry& registry)
    : scenario_(&scenario), registry_(&registry), uses_(scenario.variables.size()) {
  for (const Statement& declaration : scenario.declarations) {
    const std::vector<Argument>& arguments = declaration.operation->arguments;
    const std::size_t variable = declaration.variable.value_or(0);
    const bool placed = !arguments.empty() && arguments[0].type == Argument::Type::handle &&
                        declaration.values[0] >= reference::first;
    const std::size_t place = placed ? declaration.values[0] - reference::first : variable;
    uses_[variable] = {.home = placed && !is_process(variable) ? uses_[place].home : place,
                       .made_by = declaration.operation};
  }
  for (std::size_t thread = 0; thread < scenario.threads.size(); ++thread) {
    uses_[scenario.threads[thread].variable].home = scenario.threads[thread].home;
    scan(scenario.threads[thread].body, thread);
  }
  // A thread may use what a later one makes.
  for (Use& use : uses_) use.shared = false;
  for (std::size_t thread = 0; thread < scenario.threads.size(); ++thread)
    scan(scenario.threads[thread].body, thread);
}

void HandleUses::scan(const Statements& body, std::size_t thread) {
  for (const Statement& statement : body) {
    scan(statement.body, thread);
    if (statement.operation == nullptr) continue;
    const Operation& operation = *statement.operation;
    for (std::size_t index = 0; index < operation.arguments.size(); ++index)
      if (operation.arguments[index].type == Argument::Type::handle &&
          statement.values[index] >= reference::first)
        note_use(statement.values[index] - reference::first, thread,
                 operation.consumes && index == 0);
    if (!statement.variable) continue;
    Use& made = uses_[*statement.variable];
    made.home = scenario_->threads[thread].home;
    made.maker = thread;
    made.made_by = &operation;
  }
}

std::size_t HandleUses::add(std::string_view type, const Use& use) {
  scenario_->variables.push_back(
      {fmt::format("{}_{}", type.substr(type.rfind('.') + 1), uses_.size()), type});
  uses_.push_back(use);
  return uses_.size() - 1;
}

void HandleUses::note_use(std::size_t variable, std::size_t thread, bool consumed) {
  uses_[variable].shared |= uses_[variable].maker != thread;
  uses_[variable].released |= consumed;
}

std::vector<std::size_t> HandleUses::fitting(const Argument& argument, const Demand& demand) const {
  const std::size_t home = scenario_->threads[demand.thread].home;
  std::vector<std::size_t> variables;
  for (std::size_t variable = 0; variable < uses_.size(); ++variable) {
    const Use& use = uses_[variable];
    // What a process makes goes when the process ends, so only its own threads can rely on it.
    const bool reachable =
        is_process(use.home) ? use.home == home : !argument.local || use.home == node_of(home);
    if (reachable && !(demand.alive && use.released) &&
        !(demand.exclusive && (use.shared || use.maker != demand.thread)) &&
        registry_->serves_as(scenario_->variables[variable].type, argument.words))
      variables.push_back(variable);
  }
  return variables;
}

bool HandleUses::is_process(std::size_t variable) const {
  return scenario_->variables[variable].type == handle_type::process;
}

std::size_t HandleUses::node_of(std::size_t home) const {
  return is_process(home) ? uses_[home].home : home;
}

}  // namespace fabscope
