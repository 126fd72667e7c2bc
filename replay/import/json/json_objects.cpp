#include "replay/import/json/json_objects.h"

#include <algorithm>

#include "core/base/input_error.h"

namespace fabscope {

std::optional<ObjectId> JsonObjects::find(std::string_view path,
                                          std::optional<std::uint64_t> id) const {
  if (id ? *id == 0 : path.empty()) return ObjectId::none;
  if (id) {
    const auto found = by_id_.find(*id);
    return found == by_id_.end() ? std::nullopt : std::optional(found->second);
  }
  const auto found = by_path_.find(std::string(path));
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

ObjectId JsonObjects::thread(std::string_view name, std::optional<std::uint64_t> id) {
  if (const auto known = find(name, id)) return *known;
  const auto named = by_name_.find(std::string(name));
  return !id && named != by_name_.end() ? named->second : imply(name, id, ObjectType::thread);
}

ObjectId JsonObjects::any(std::string_view path, std::optional<std::uint64_t> id) {
  if (const auto known = find(path, id)) return *known;
  if (path == "machine") return by_path_[std::string(path)] = parent_of(path);
  return imply(path, id, path.contains('/') ? ObjectType::resource : ObjectType::node);
}

ObjectId JsonObjects::parent_of(std::string_view path) {
  constexpr std::ptrdiff_t max_depth = 32;
  if (std::ranges::count(path, '/') >= max_depth)
    throw InputError("an object's path may have 32 parts at most");
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos || slash == 0 ? tracer_.root().id
                                                       : any(path.substr(0, slash));
}

void JsonObjects::emit(ObjectId object, Event event) {
  tracer_.stamp({object, transport}, event);
  tracer_.emit({object, transport}, event);
  state_.apply(event);
}

ObjectId JsonObjects::create(std::string_view path, std::optional<std::uint64_t> id, Event event) {
  tracer_.stamp({ObjectId::none, transport}, event);
  event.object = tracer_.emit_new({event.as<Creation>().parent, transport}, event).id;
  state_.apply(event);
  if (id) by_id_[*id] = event.object;
  by_path_[std::string(path)] = event.object;
  if (event.action != Action::created) return event.object;
  by_name_[std::string(event.name)] = event.object;
  if (event.as<Creation>().type == ObjectType::machine && !tracer_.machine.exists())
    tracer_.machine = {event.object};
  return event.object;
}

ObjectId JsonObjects::imply(std::string_view path, std::optional<std::uint64_t> id,
                            ObjectType type) {
  return create(path, id,
                Event{.action = Action::created, .name = leaf_of(path)}.with(
                    Creation{.parent = parent_of(path), .type = type}));
}

}  // namespace fabscope
