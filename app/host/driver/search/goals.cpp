#include "app/host/driver/search/goals.h"

#include "app/host/driver/events.h"
#include "core/scenario/errno_names.h"
#include "core/trace/vocabulary.h"

namespace fabscope::driver {
namespace {

bool succeeds(const Event& event, std::initializer_list<std::string_view> operations) {
  return event.action == Action::returned && std::ranges::count(operations, event.name) != 0 &&
         *event.as<CallReturn>().result >= 0;
}

bool is_served_ioctl(const Event& event) { return succeeds(event, {"driver.ioctl"}); }

bool is_served_call(const Event& event) {
  return succeeds(event, {"driver.ioctl", "driver.mmap", "driver.read", "driver.write",
                          "driver.poll", "driver.register"});
}

bool is_pin(const Event& event) {
  return event.action == Action::changed && event.transport == nvp2p::transport_name &&
         (event.name == nvp2p::names::pinned || event.name == nvp2p::names::persistent);
}

/// Why no call may have been served.
std::string refusal_of(const Interface& interface, const Survey& survey) {
  const auto& devices = survey.devices;
  if (devices.empty() && survey.entry_count == 0 && !interface.has(Interface::Trait::peer_memory))
    return "the module offers nothing to call: no device, no entry and no peer-memory client";
  if (!devices.empty() &&
      std::ranges::all_of(devices, [](const Survey::Device& it) { return it.result < 0; }))
    return "every call was refused: opening its device gives " +
           result_text(devices.front().result);
  return "every call was refused";
}

}  // namespace

std::vector<Goal> goals_for(const Interface& interface, const Survey& survey) {
  std::vector<Goal> goals{{refusal_of(interface, survey), is_served_call}};
  if (!interface.commands.empty() && !survey.devices.empty())
    goals.push_back({"no ioctl ever succeeded", is_served_ioctl});
  if (interface.has(Interface::Trait::pins))
    goals.push_back({"the module can pin GPU memory, but never did", is_pin});
  return goals;
}

GoalWatch::GoalWatch(std::span<const Goal> goals) {
  for (const Goal& goal : goals) unmet_.push_back(&goal);
}

void GoalWatch::on_event(const Event& event, const State& /*state*/) {
  std::erase_if(unmet_, [&](const Goal* goal) { return goal->is_met_by(event); });
}

std::set<std::string> GoalWatch::lacks() const {
  std::set<std::string> sentences;
  for (const Goal* goal : unmet_) sentences.insert(goal->lack);
  return sentences;
}

}  // namespace fabscope::driver
