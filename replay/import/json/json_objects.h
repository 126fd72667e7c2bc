#pragma once

#include <unordered_map>

#include "core/logs/log_tracer.h"
#include "core/trace/state.h"

namespace fabscope {

/// The objects that lines of JSON have made or mentioned, by their paths and by the file's ids.
class JsonObjects {
 public:
  explicit JsonObjects(LogTracer& tracer) : tracer_(tracer) {}

  [[nodiscard]] const State& state() const { return state_; }

  /// By the id if one is given, and else the latest with that path, dead or alive.
  [[nodiscard]] std::optional<ObjectId> find(std::string_view path,
                                             std::optional<std::uint64_t> id) const;
  /// The latest with that name, or else a new thread.
  ObjectId thread(std::string_view name, std::optional<std::uint64_t> id);
  /// Makes it, as a node or a plain resource, if it is not known.
  ObjectId any(std::string_view path, std::optional<std::uint64_t> id = {});
  /// The same for the object that the path lies in.
  ObjectId parent_of(std::string_view path);

  void emit(ObjectId object, Event event);
  /// The event's first value is the parent.
  ObjectId create(std::string_view path, std::optional<std::uint64_t> id, Event event);
  /// For an object that no line has declared.
  ObjectId imply(std::string_view path, std::optional<std::uint64_t> id, ObjectType type);

  std::string transport;  ///< Of the next events.

 private:
  LogTracer& tracer_;
  State state_;
  std::unordered_map<std::uint64_t, ObjectId> by_id_;
  std::unordered_map<std::string, ObjectId> by_path_;
  std::unordered_map<std::string, ObjectId> by_name_;
};

/// The last part of a path.
[[nodiscard]] inline std::string_view leaf_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace fabscope
