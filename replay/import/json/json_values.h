#pragma once

#include <list>

#include "replay/import/json/json_line.h"
#include "replay/import/json/json_objects.h"

namespace fabscope {

/// A number, or a string that holds one. Throws InputError for anything else.
[[nodiscard]] std::optional<std::uint64_t> number_in(const JsonLine::Member* member);

/// Under "fields" or beside it.
[[nodiscard]] const JsonLine::Member* value_in(const JsonLine& line, std::string_view name);

/// The values of the event that a line gives. The event borrows from this and from the line.
class JsonValues {
 public:
  JsonValues(const JsonLine& line, JsonObjects& objects) : line_(line), objects_(objects) {}

  /// As the line's "shape" has them.
  void take_shape(std::string_view shape);
  /// Those that the vocabulary gives the action, with defaults from `object`, then any others.
  void take_vocabulary(Action action, ObjectId object);
  void fill(Event& event) const;

  /// A field that no event can hold, if there was one.
  [[nodiscard]] std::string_view dropped() const { return dropped_; }

 private:
  [[nodiscard]] Shape shape_for(Action action) const;
  [[nodiscard]] std::uint64_t default_for(std::string_view name, Action action, ObjectId object);
  std::uint64_t read(const FieldSpec& field, const JsonLine::Member& member);
  void take_others(Shape known, std::size_t room);
  bool take_other(const JsonLine::Member& member);
  void add(const FieldSpec& field, std::uint64_t value);

  const JsonLine& line_;
  JsonObjects& objects_;
  std::vector<FieldSpec> shape_;
  EventValues values_;
  std::list<std::string> words_;
  std::string_view dropped_;
};

}  // namespace fabscope
