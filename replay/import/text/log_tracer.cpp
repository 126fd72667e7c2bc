#include "replay/import/text/log_tracer.h"

namespace fabscope {

Seq LogTracer::next_seq() const {
  Event next;
  stamp({}, next);
  return next.seq;
}

void LogTracer::locate(const std::string& file, std::uint64_t line) {
  if (std::exchange(has_left_text_, false) || files_.empty() || files_.rbegin()->second != file)
    files_[next_seq()] = file;
  lines_.add(next_seq(), line);
}

void LogTracer::leave_text() {
  if (!std::exchange(has_left_text_, true)) lines_.add(next_seq(), 0);
}

void LogTracer::note_unordered(Seq first, LineTable::Doubt doubt) {
  if (first < next_seq()) lines_.add_unordered(first, next_seq(), doubt);
}

void LogTracer::note_places(Metadata& metadata) const {
  for (const auto& [seq, file] : files_) metadata.sources[seq] = file;
  metadata.source_lines = lines_.text();
}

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
