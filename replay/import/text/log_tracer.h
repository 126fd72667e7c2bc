#pragma once

#include <map>

#include "core/trace/tracer.h"
#include "replay/import/line_table.h"
#include "replay/store/metadata.h"

namespace fabscope {

/// Makes the events of imported text, and remembers the line of each.
class LogTracer : public Tracer {
 public:
  using Tracer::Tracer;

  [[nodiscard]] Seq next_seq() const;

  /// Where the next events come from.
  void locate(const std::string& file, std::uint64_t line);
  /// The next events are not from text.
  void leave_text();
  /// For the events from `first` to the latest.
  void note_unordered(Seq first, LineTable::Doubt doubt);
  void note_places(Metadata& metadata) const;

  // Each is made when it is first asked for.
  Subject root();
  Subject node(std::string_view name, std::string_view transport);
  Subject child(Subject parent, ObjectType type, std::string_view name);

  Subject machine;  ///< The root, once there is one.

 private:
  std::map<std::pair<ObjectId, std::string>, ObjectId> children_;
  std::map<Seq, std::string> files_;
  bool has_left_text_ = false;
  LineTable lines_;
};

/// An event with only the values that the log gives.
class LoggedEvent {
 public:
  LoggedEvent(Action action, std::string_view name) : event_{.action = action, .name = name} {}

  LoggedEvent& with(const FieldSpec& field, std::optional<std::uint64_t> value);
  LoggedEvent& with_bytes(std::string_view layout, ByteView bytes);
  /// Borrows from this.
  [[nodiscard]] Event event() const;

 private:
  Event event_;
  std::vector<FieldSpec> shape_;
};

}  // namespace fabscope
