#include "core/scenario/hosted_commands.h"

#include <algorithm>

#include "core/scenario/core_operations.h"

namespace fabscope {
namespace {

constexpr std::string_view failed_state = "failed with ";

}  // namespace

std::string command_state(std::uint64_t status) {
  return status == 0 ? "succeeded" : fmt::format("{}{}", failed_state, status);
}

bool hosts_programs(const Scenario& scenario) {
  return std::ranges::any_of(scenario.declarations, [&](const Statement& declaration) {
    return declaration.operation->makes == handle_type::process &&
           std::ranges::count(scenario.threads, declaration.variable,
                              &Scenario::ThreadPlan::home) == 0;
  });
}

std::vector<Unmet> failed_commands(const State& state) {
  std::vector<Unmet> failures;
  for (const Object* object : state.objects())
    if (object->type == ObjectType::process && object->state.starts_with(failed_state))
      failures.push_back(
          {.message = fmt::format("the command {} {}", state.path(object->id), object->state),
           .seq = object->changed});
  return failures;
}

}  // namespace fabscope
