#include "core/trace/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace fabscope {
namespace {

Field object_field(std::string_view name, ObjectId id, const State& state) {
  return {name, Format::object, raw(id), state.path(id)};
}

/// Turns each kind of object detail into fields.
struct DetailFields {
  const State& state;

  Fields operator()(std::monostate /*none*/) const { return {}; }
  Fields operator()(const RingState& ring) const {
    Fields fields{{"slots", Format::decimal, ring.slots}, {"used", Format::decimal, ring.used()}};
    for (const RingState::Pointer& pointer : ring.pointers)
      fields.push_back({pointer.name, Format::decimal, pointer.value});
    return fields;
  }
  Fields operator()(const BlockState& block) const {
    return {{"address", Format::address, block.address},
            {"size", Format::decimal, block.size},
            {"mappings", Format::decimal, block.mapping_count}};
  }
  Fields operator()(const MappingState& mapping) const {
    return {{"address", Format::address, mapping.address},
            {"size", Format::decimal, mapping.size},
            {"direction", Format::word, raw(mapping.direction),
             std::string(name_of(mapping.direction))},
            {"dma_bytes", Format::decimal, mapping.dma_bytes}};
  }
  Fields operator()(const LockState& lock) const {
    if (lock.holder == ObjectId::none) return {};
    return {object_field("holder", lock.holder, state)};
  }
  Fields operator()(const CallbackState& callback) const {
    return {{"once", Format::decimal, callback.once ? 1U : 0U},
            {"runs", Format::decimal, callback.run_count}};
  }
  Fields operator()(const QueuePairState& pair) const {
    Fields fields{{"qpn", Format::hex, pair.number}, object_field("node", pair.node, state)};
    if (pair.peer != ObjectId::none) fields.push_back(object_field("peer", pair.peer, state));
    return fields;
  }
  Fields operator()(const ThreadState& thread) const {
    std::string stack;
    for (const ThreadState::Frame& frame : thread.frames) {
      if (!stack.empty()) stack += " > ";
      stack += (&frame == thread.blocked_on() ? "waits for " : "") + frame.name;
    }
    if (stack.empty()) return {};
    return {{"stack", Format::text, 0, stack}};
  }
};

}  // namespace

Fields fields_of(const Event& event, const State& state, Layouts layouts) {
  constexpr std::size_t usual_decoded_count = 48;
  Fields fields;
  fields.reserve(event.shape.size() + (event.layout.empty() ? 0 : usual_decoded_count));
  for (std::size_t index = 0; index < event.shape.size(); ++index) {
    const FieldSpec& spec = event.shape[index];
    Field field{spec.name, spec.format, event.values[index]};
    if (spec.format == Format::word) field.text = word_at(spec.words, field.number);
    if (spec.format == Format::object) {
      if (field.number == 0) continue;
      field.text = state.path(event.object_at(index));
    }
    fields.push_back(std::move(field));
  }
  if (const Layout* layout = find_layout(layouts, event.layout))
    layout->decode(event.bytes, fields);
  return fields;
}

Fields fields_of(const Object& object, const State& state) {
  return std::visit(DetailFields{state}, object.detail);
}

std::string value_text(const Field& field) {
  switch (field.format) {
    case Format::decimal: return std::to_string(field.number);
    case Format::signed_decimal: return std::to_string(static_cast<std::int64_t>(field.number));
    case Format::hex:
    case Format::address: return fmt::format("{:#x}", field.number);
    case Format::word: return field.text.empty() ? std::to_string(field.number) : field.text;
    default: return field.text;
  }
}

std::string labelled_text(const Field& field) {
  const std::string value = value_text(field);
  return field.text.empty() || field.text == value ? value
                                                   : fmt::format("{} ({})", value, field.text);
}

std::string headline(const Event& event, const State& state, Layouts layouts) {
  const Layout* layout = find_layout(layouts, event.layout);
  const auto chosen = split(layout == nullptr ? "" : layout->headline, ' ');
  std::string line(event.name);
  for (const Field& field : fields_of(event, state, layouts)) {
    const bool own =
        std::ranges::find(event.shape, field.name, &FieldSpec::name) != event.shape.end();
    const bool telling = own ? field.name != field::Parent::spec.name && field.name != "frame.len"
                             : std::ranges::find(chosen, field.name) != chosen.end();
    if (!telling) continue;
    const std::string_view short_name = field.name.substr(field.name.rfind('.') + 1);
    const std::string value = field.format == Format::object
                                  ? state.name(static_cast<ObjectId>(field.number))
                                  : value_text(field);
    if (!line.empty()) line += ' ';
    // A decoded label, such as "send_only", speaks for itself.
    line += !own && !field.text.empty() ? field.text : fmt::format("{}={}", short_name, value);
  }
  return line;
}

std::string describe(const Event& event, const State& state, Layouts layouts) {
  return fmt::format("{}  {:<8} {:<10} {}  {}", format_time(event.time), name_of(event.kind()),
                     name_of(event.action), state.path(event.object),
                     headline(event, state, layouts));
}

std::string format_time(Time time) {
  constexpr std::int64_t second = 1'000'000'000;
  return fmt::format("{}{}.{:09}", time.count() < 0 ? "-" : "", std::abs(time.count() / second),
                     std::abs(time.count() % second));
}

}  // namespace fabscope
