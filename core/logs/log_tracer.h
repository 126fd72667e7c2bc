#pragma once

#include <map>

#include "core/trace/tracer.h"

namespace fabscope {

/// The node of a log that does not name its host.
inline constexpr std::string_view unnamed_host = "host";

/// Makes the events of imported text, and the objects that it mentions.
class LogTracer : public Tracer {
 public:
  using Tracer::Tracer;

  // Each is made when it is first asked for.
  Subject root();
  Subject node(std::string_view name, std::string_view transport);
  Subject child(Subject parent, ObjectType type, std::string_view name);

  Subject machine;  ///< The root, once there is one.

 private:
  std::map<std::pair<ObjectId, std::string>, ObjectId> children_;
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
