#include "replay/symptom.h"

#include <fmt/core.h>

#include <algorithm>

namespace fabscope {
namespace {

/// Actors are named "card.driver" and the like, after a part of the scenario.
std::string_view role_of(std::string_view actor, const State& state) {
  if (actor.contains('.')) return actor.substr(actor.rfind('.') + 1);
  for (const Object* object : state.objects())
    if (object->name == actor && object->type != ObjectType::resource) return name_of(object->type);
  return actor == network_actor ? actor : "actor";
}

/// A model's own name for an object tells causes apart; a scenario's name does not.
std::string kind_of(const Object& object) {
  const bool named_by_model = object.type >= ObjectType::ring &&
                              object.type != ObjectType::resource && !object.is_handle &&
                              object.transport != core_transport && !object.name.contains('_');
  if (!named_by_model) return std::string(name_of(object.type));
  std::string name = object.name.substr(0, object.name.find_first_of("0123456789"));
  name.erase(name.find_last_not_of(" -") + 1);
  return fmt::format("{} {}", name_of(object.type), name);
}

}  // namespace

Symptom symptom_of(const Finding& finding, const State& state) {
  const Object* object = finding.objects.empty() ? nullptr : state.find(finding.objects[0]);
  return {finding.rule,
          fmt::format("{} by {}{}", finding.rule, role_of(finding.blame, state),
                      object == nullptr ? "" : " on " + kind_of(*object)),
          finding.message};
}

std::vector<Symptom> symptoms_of(const Verdict& verdict, const State& state) {
  std::vector<Symptom> symptoms;
  for (const Finding& finding : verdict.unexpected) {
    // Each of thousands of leaks would search all objects for its actor.
    const auto same = [&](const Finding& other) {
      return other.rule == finding.rule && other.blame == finding.blame;
    };
    if (&*std::ranges::find_if(verdict.unexpected, same) == &finding)
      symptoms.push_back(symptom_of(finding, state));
  }
  for (const Unmet& unmet : verdict.unmet)
    if (!unmet.unreached)
      symptoms.push_back(
          {"expectation",
           "expectation " + unmet.message.substr(0, unmet.message.find(", at event")),
           fmt::format("line {}: {}", unmet.line, unmet.message)});
  return symptoms;
}

}  // namespace fabscope
