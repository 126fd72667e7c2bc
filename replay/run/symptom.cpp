#include "replay/run/symptom.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "replay/run/source_stacks.h"

namespace fabscope {
namespace {

/// A scenario names its actors as it likes, so a model's are told apart by their transport.
std::string role_of(std::string_view actor, const State& state) {
  if (actor == network_actor) return std::string(actor);
  for (const Object* object : state.objects())
    if (object->name == actor)
      return object->transport == core_transport ? "a caller" : object->transport;
  return "an actor";
}

std::string stem_of(const std::string& name) {
  std::string stem = name.substr(0, name.find_first_of("0123456789"));
  stem.erase(stem.find_last_not_of(" -_") + 1);
  return stem;
}

/// The general rules fire for many causes, which a model's name for the memory or wait tells apart.
std::string place_of(const Object* object, std::string_view rule) {
  const auto* thread = object == nullptr ? nullptr : object->as<ThreadState>();
  if (rule == "stall.blocked" && thread != nullptr && thread->blocked_on() != nullptr) {
    const std::string& what = thread->blocked_on()->name;
    return what.contains(" to be made") ? " for a handle" : " for " + stem_of(what);
  }
  if (object == nullptr ||
      (object->type != ObjectType::block && object->type != ObjectType::mapping) ||
      object->is_handle || object->transport == core_transport)
    return {};
  return " on " + stem_of(object->name);
}

/// The locks that a cycle of waits goes through, wherever it was noticed.
std::string cycle_of(const Finding& finding, const State& state) {
  std::multiset<std::string> stems;
  for (const ObjectId id : std::set(finding.objects.begin(), finding.objects.end()))
    if (const Object* object = state.find(id);
        object != nullptr && object->type == ObjectType::lock)
      stems.insert(stem_of(object->name));
  return stems.empty() ? "" : fmt::format(" on {}", fmt::join(stems, " and "));
}

/// In a user's driver. One function may have many mistakes.
std::string lines_of(const Finding& finding) {
  std::string text;
  for (const auto& [deed, frame, caller] : sites_of(finding.rule, finding.message))
    text += fmt::format(", {}{}in {} at {}:{}{}{}", deed, deed.empty() ? "" : " ", frame.function,
                        frame.file, frame.line, caller.empty() ? "" : ", called by ", caller);
  return text;
}

}  // namespace

Symptom Symptom::from_text(std::string_view text) {
  const std::size_t colon = text.find(": ");
  const std::string cause(text.substr(0, colon));
  return {cause, cause, std::string(colon == std::string_view::npos ? "" : text.substr(colon + 2))};
}

Symptom symptom_of(const Finding& finding, const State& state) {
  const Object* object = finding.objects.empty() ? nullptr : state.find(finding.objects[0]);
  return {finding.rule,
          fmt::format("{} by {}{}{}", finding.rule, role_of(finding.blame, state),
                      finding.rule == "lock.deadlock" ? cycle_of(finding, state)
                                                      : place_of(object, finding.rule),
                      lines_of(finding)),
          finding.message};
}

std::vector<Symptom> symptoms_of(const Verdict& verdict, const State& state) {
  std::vector<Symptom> symptoms;
  // Each of thousands of leaks would search all objects for its actor.
  std::set<std::tuple<std::string_view, std::string_view, std::string>> known;
  for (const Finding& finding : verdict.unexpected)
    if (known.emplace(finding.rule, finding.blame, lines_of(finding)).second)
      symptoms.push_back(symptom_of(finding, state));
  for (const Unmet& unmet : verdict.unmet)
    if (!unmet.unreached)
      symptoms.push_back(
          {"expectation",
           "expectation " + unmet.message.substr(0, unmet.message.find(", at event")),
           fmt::format("line {}: {}", unmet.line, unmet.message)});
  return symptoms;
}

}  // namespace fabscope
