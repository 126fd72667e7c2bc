#include "app/gui/model/shown/event_fields.h"

#include <algorithm>

namespace fabscope::gui {

Fields common_fields_of(const Event& event, const State& state) {
  Fields fields{{"time_ns", Format::signed_decimal, static_cast<std::uint64_t>(event.time.count())},
                {"kind", Format::text, 0, std::string(name_of(event.kind()))},
                {"action", Format::text, 0, std::string(name_of(event.action))}};
  if (!event.name.empty()) fields.push_back({"name", Format::text, 0, std::string(event.name)});
  for (const auto& [name, id] :
       {std::pair{"object", event.object}, {"thread", event.thread}, {"actor", event.actor}})
    if (id != ObjectId::none) fields.push_back({name, Format::object, raw(id), state.path(id)});
  fields.push_back({"transport", Format::text, 0, std::string(event.transport)});
  if (event.cause != Seq::none) fields.push_back({"cause", Format::decimal, raw(event.cause)});
  return fields;
}

std::vector<FieldGroup> group_by_header(const Fields& fields) {
  const auto header_of = [](const Field& field) {
    return field.name.contains('.') ? field.name.substr(0, field.name.find('.')) : "";
  };
  std::vector<FieldGroup> groups;
  for (const Field& field : fields) {
    const std::string_view header = header_of(field);
    const auto names_it = [&](const Field& other) {
      return other.offset == field.offset && other.size == field.size &&
             other.number == field.number && !header_of(other).empty();
    };
    if (header.empty() && field.size == sizeof(std::uint64_t) &&
        std::ranges::any_of(fields, names_it))
      continue;
    if (header.empty() || groups.empty() || groups.back().header != header)
      groups.push_back({header});
    groups.back().fields.push_back(&field);
  }
  for (FieldGroup& group : groups)
    if (group.fields.size() == 1) group.header = {};
  return groups;
}

}  // namespace fabscope::gui
