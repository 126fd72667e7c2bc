#include "core/logs/log_tracer.h"

namespace fabscope {

Subject LogTracer::root() {
  if (!machine.exists()) machine = create({}, ObjectType::machine, "machine");
  return machine;
}

Subject LogTracer::node(std::string_view name, std::string_view transport) {
  return child(root().in(transport), ObjectType::node, name);
}

Subject LogTracer::child(Subject parent, ObjectType type, std::string_view name) {
  ObjectId& id = children_[{parent.id, std::string(name)}];
  if (id == ObjectId::none) id = create(parent, type, name).id;
  return {id, parent.transport};
}

LoggedEvent& LoggedEvent::with(const FieldSpec& field, std::optional<std::uint64_t> value) {
  if (!value) return *this;
  event_.values[shape_.size()] = *value;
  shape_.push_back(field);
  return *this;
}

LoggedEvent& LoggedEvent::with_bytes(std::string_view layout, ByteView bytes) {
  event_.layout = bytes.empty() ? "" : layout;
  event_.bytes = bytes;
  return *this;
}

Event LoggedEvent::event() const {
  Event event = event_;
  event.shape = shape_;
  return event;
}

}  // namespace fabscope
