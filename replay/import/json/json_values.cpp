#include "replay/import/json/json_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "core/logs/scanner.h"
#include "replay/import/json/shape_text.h"

namespace fabscope {
namespace {

constexpr auto event_keys = std::to_array<std::string_view>(
    {"seq", "time_ns", "kind", "action", "transport", "object", "object_id", "name", "thread",
     "thread_id", "actor", "actor_id", "cause", "layout", "bytes"});

std::uint64_t word_in(const FieldSpec& field, const JsonLine::Member& member) {
  const std::vector<std::string_view> words = split(field.words, ' ');
  const std::string text = member.text.value_or(std::to_string(member.number.value_or(0)));
  const auto found = std::ranges::find(words, text);
  if (found == words.end())
    throw InputError("\"{}\" is '{}', but has to be one of: {}{}", field.name, text,
                     fmt::join(words, ", "), suggestion(text, words));
  return static_cast<std::uint64_t>(found - words.begin());
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_host_part);
}

}  // namespace

std::optional<std::uint64_t> number_in(const JsonLine::Member* member) {
  if (member == nullptr) return std::nullopt;
  const auto number = member->text ? parse_number(*member->text) : member->number;
  if (!number)
    throw InputError("\"{}\" has to be a whole number of up to 64 bits, not '{}'", member->name,
                     member->text.value_or(""));
  return number;
}

const JsonLine::Member* value_in(const JsonLine& line, std::string_view name) {
  const JsonLine::Member* field = line.field(name);
  return field != nullptr ? field : line.member(name);
}

void JsonValues::add(const FieldSpec& field, std::uint64_t value) {
  values_[shape_.size()] = value;
  shape_.push_back(field);
}

void JsonValues::fill(Event& event) const {
  event.shape = shape_;
  event.values = values_;
}

void JsonValues::take_shape(std::string_view shape) {
  constexpr std::uint64_t max_word_index = 255;
  for (const auto& [name, format, number] : parse_shape(shape)) {
    const JsonLine::Member* member = line_.field(name);
    const std::string_view text =
        member != nullptr && member->text ? std::string_view(*member->text) : "";
    if (format == Format::object) {
      add({name, format}, raw(objects_.any(text, number)));
    } else if (format != Format::word) {
      add({name, format}, number_in(member).value_or(0));
    } else {
      // Only this word of the field's list is known, and its place in it.
      std::string& words = words_.emplace_back();
      if (number <= max_word_index && !text.contains(' '))
        words = std::string(number, ' ') + std::string(text);
      add({name, format, words}, number);
    }
  }
}

Shape JsonValues::shape_for(Action action) const {
  using enum Action;
  switch (action) {
    case created: break;
    case changed: return shape_of<StateChange>;
    case returned: return shape_of<CallReturn>;
    case observed: return shape_of<ImportedPacket>;
    case produced:
    case consumed:
    case published: return shape_of<RingMove>;
    case mapped: return shape_of<MappingCreation>;
    case dma_read:
    case dma_write:
      return value_in(line_, "via") != nullptr ? shape_of<DmaAccess>
                                               : Shape(shape_of<DmaAccess>).first(2);
    case unmapped: return shape_of<Unmapping>;
    case allocated: return shape_of<BlockCreation>;
    case read:
    case written:
    case landed: return shape_of<MemoryAccess>;
    case registered: return shape_of<CallbackCreation>;
    case entered: return shape_of<CallbackEntry>;
    case injected: return shape_of<Injection>;
    default: return {};
  }
  const JsonLine::Member* type = value_in(line_, field::Type::spec.name);
  if (type == nullptr ? value_in(line_, "slots") != nullptr
                      : type->text == name_of(ObjectType::ring))
    return shape_of<RingCreation>;
  if (type != nullptr && type->text == name_of(ObjectType::thread)) return shape_of<ThreadCreation>;
  if (type != nullptr && type->text == name_of(ObjectType::queue_pair))
    return shape_of<QueuePairCreation>;
  return shape_of<Creation>;
}

std::uint64_t JsonValues::default_for(std::string_view name, Action action, ObjectId object) {
  const std::string_view path = line_.text("object").value_or("");
  if (name == field::Parent::spec.name && value_in(line_, field::Type::spec.name) != nullptr &&
      value_in(line_, field::Type::spec.name)->text == name_of(ObjectType::machine))
    return 0;
  if (name == field::Parent::spec.name || name == "node") return raw(objects_.parent_of(path));
  if (name == field::Type::spec.name)
    return raw(value_in(line_, "slots") != nullptr ? ObjectType::ring : ObjectType::resource);
  if (name == "modulus") return RingGeometry().modulus;
  if (name == "to" || (name == "size" && (action == Action::allocated || action == Action::mapped)))
    throw InputError("'{}' needs \"{}\"", name_of(action), name);
  if (const auto* ring = objects_.state().find<RingState>(object);
      ring != nullptr && name == "from") {
    const auto pointer = std::ranges::find(ring->pointers, line_.text("name").value_or("doorbell"),
                                           &RingState::Pointer::name);
    if (action != Action::published)
      return action == Action::produced ? ring->producer : ring->consumer;
    return pointer == ring->pointers.end() ? 0 : pointer->value;
  }
  if (const auto* mapping = objects_.state().find<MappingState>(object)) {
    if (name == "address") return mapping->address;
    if (name == "size") return mapping->size;
    if (name == "direction") return raw(mapping->direction);
  }
  return 0;
}

std::uint64_t JsonValues::read(const FieldSpec& field, const JsonLine::Member& member) {
  if (field.format == Format::word) return word_in(field, member);
  if (field.format != Format::object) return number_in(&member).value_or(0);
  if (!member.text) throw InputError("\"{}\" has to be an object's path", field.name);
  return raw(objects_.any(*member.text));
}

void JsonValues::take_vocabulary(Action action, ObjectId object) {
  const Shape shape = shape_for(action);
  for (const FieldSpec& field : shape) {
    const JsonLine::Member* member = value_in(line_, field.name);
    add(field, member != nullptr ? read(field, *member) : default_for(field.name, action, object));
  }
  // A longer DMA would pass for a relayed one.
  const bool is_dma = action == Action::dma_read || action == Action::dma_write;
  constexpr std::size_t relayed_size = shape_of<DmaAccess>.size();
  take_others(shape, is_dma && shape_.size() < relayed_size ? relayed_size - 1 : max_event_values);
}

void JsonValues::take_others(Shape known, std::size_t room) {
  for (const auto* members : {&line_.fields, &line_.members}) {
    for (const JsonLine::Member& member : *members) {
      if (std::ranges::count(known, member.name, &FieldSpec::name) != 0 ||
          (members == &line_.members && std::ranges::count(event_keys, member.name) != 0))
        continue;
      // From there on they are those that its bytes decode to, each under its header's name.
      if (members == &line_.fields && line_.member("layout") != nullptr &&
          member.name.contains('.'))
        break;
      if (shape_.size() >= room || !is_plain_word(member.name) || !take_other(member))
        dropped_ = member.name;
    }
  }
}

bool JsonValues::take_other(const JsonLine::Member& member) {
  const auto number = member.text ? parse_number(*member.text) : member.number;
  const std::string_view word = member.text ? std::string_view(*member.text) : "";
  if (number && word.starts_with("0x"))
    add({member.name, Format::address}, *number);
  else if (number)
    add({member.name,
         member.negative || word.starts_with('-') ? Format::signed_decimal : Format::decimal},
        *number);
  else if (const ObjectId object = objects_.find(word, {}).value_or(ObjectId::none);
           object != ObjectId::none)
    add({member.name, Format::object}, raw(object));
  else if (!word.empty() && !word.contains(' '))
    add({member.name, Format::word, word}, 0);
  else
    return false;
  return true;
}

}  // namespace fabscope
