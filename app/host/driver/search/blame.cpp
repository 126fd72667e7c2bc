#include "app/host/driver/search/blame.h"

#include "app/host/driver/events.h"
#include "app/host/driver/runtime/members.h"
#include "core/base/text.h"

namespace fabscope::driver {
namespace {

std::string_view first_line(const Finding& finding) {
  return std::string_view(finding.message).substr(0, finding.message.find(finding_break));
}

/// The ", in FUNCTION at FILE:LINE" that ends its first line, if it has that.
std::string_view site_of(const Finding& finding) {
  const std::string_view line = first_line(finding);
  return line.substr(std::min(line.size(), line.rfind(", in ")));
}

/// The function on one of its stacks that polls, if any.
std::string_view polling_function_in(const Finding& finding, const Interface& interface) {
  for (const std::string& name : interface.polling_functions)
    if (finding.message.contains(fmt::format(" {} (", name))) return name;
  return {};
}

/// Whether its thread sleeps in the driver, and not for a lock.
bool waits_to_be_woken(const Finding& finding, const State& state) {
  const auto* thread =
      finding.objects.empty() ? nullptr : state.find<ThreadState>(finding.objects.front());
  const ThreadState::Frame* wait = thread == nullptr ? nullptr : thread->blocked_on();
  const Object* actor = wait == nullptr ? nullptr : state.find(wait->actor);
  return actor != nullptr && actor->transport == transport_name && wait->action == Action::waiting;
}

/// What any command does with a member of that name, or with its plain argument.
Hints hints_for_name(std::string_view name, const Interface& interface) {
  Hints all;
  for (const Command& command : interface.commands) {
    if (name == plain_argument)
      all.uses.insert(command.argument.uses.begin(), command.argument.uses.end());
    for (const CommandField& field : command.fields)
      if (field.name == name) all.uses.insert(field.hints.uses.begin(), field.hints.uses.end());
  }
  return all;
}

/// A loop that goes round so often is long, which cannot be told from endless.
bool is_large_count(const Member& member, const Interface& interface) {
  using enum Hints::Use;
  constexpr std::uint64_t most_rounds = 8192;
  constexpr std::uint64_t most_pinned = 1U << 20U;
  const Hints hints = hints_for_name(member.name, interface);
  if (!member.variable)
    return parse_number(member.text).value_or(0) >
           (hints.has(gpu_size) ? most_pinned : most_rounds);
  return hints.has(quantity) && !hints.has(gpu_address) && !hints.has(buffer) && !hints.has(key);
}

bool has_large_count(const Scenario& scenario, const Interface& interface) {
  for (const Scenario::ThreadPlan& thread : scenario.threads)
    for (const Statement& statement : thread.body)
      for (const Member& member : statement.members)
        if (is_large_count(member, interface)) return true;
  return false;
}

}  // namespace

Verdict fair_verdict(const Run& run, const Scenario& scenario, const Interface& interface) {
  Verdict verdict{.unexpected = run.verdict().unexpected};
  const auto drop = [&](const auto& is_doubtful) {
    std::erase_if(verdict.unexpected, is_doubtful);
  };
  const std::vector<Finding>& all = run.findings();
  if (const auto first = std::ranges::find(all, "driver.unsupported", &Finding::rule);
      first != all.end()) {
    drop([&](const Finding& it) { return std::find(first, all.end(), it) != all.end(); });
    verdict.unexamined.push_back(fmt::format(
        "the driver needs what the stand-in cannot do (driver.unsupported){}", site_of(*first)));
  }
  const auto is_hang = [](const Finding& it) {
    return it.rule == "driver.spin" || it.rule.starts_with("stall.");
  };
  std::string awaited;
  for (const Finding& finding : verdict.unexpected) {
    if (!is_hang(finding) || !awaited.empty()) continue;
    if (const std::string_view function = polling_function_in(finding, interface);
        !function.empty() && finding.rule == "driver.spin")
      awaited = fmt::format("{} polls the device", function);
    else if (interface.has(Interface::Trait::waits_for_interrupts) &&
             waits_to_be_woken(finding, run.state()))
      awaited = fmt::format("a call waits for the device{}", site_of(finding));
  }
  if (!awaited.empty()) {
    drop(is_hang);
    verdict.unexamined.push_back(awaited +
                                 ", and nothing models that; what follows was not reached");
  }
  drop([&](const Finding& it) {
    return it.rule == "driver.spin" && has_large_count(scenario, interface);
  });
  return verdict;
}

}  // namespace fabscope::driver
