#include "core/rules/judge.h"

namespace fabscope {

void Judge::report(const Rule& rule, const Evidence& evidence, ObjectId blame, std::string message,
                   std::vector<ObjectId> others) const {
  others.insert(others.begin(), evidence.object);
  if (rule.premise == Premise::honest_peers && court_.liar != ObjectId::none) blame = court_.liar;
  court_.report({std::string(rule.name), rule.severity, evidence.seq, std::move(others),
                 state_.name(blame), std::move(message), evidence.frame, evidence.last_frame,
                 evidence.file});
}

ObjectId Judge::owner_of(ObjectId id) const {
  const Object* object = state_.find(id);
  if (object == nullptr) return ObjectId::none;
  return object->owner == ObjectId::none ? object->creator : object->owner;
}

}  // namespace fabscope
