#include <fmt/core.h>

#include <algorithm>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"

namespace fabscope::gui {
namespace {

/// Memory, direction, bus addresses, traffic.
std::array<Box, 4> columns_of(const Box& row) {
  constexpr std::array shares{0.27F, 0.17F, 0.36F, 0.20F};
  std::array<Box, 4> boxes;
  Point at = row.corner;
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    boxes[index] = {at, {row.size.x * shares[index], row.size.y}};
    at.x += boxes[index].size.x;
  }
  return boxes;
}

Box inset(const Box& box) { return {box.corner + Point{em(0.5F), 0}, box.size - Point{em(), 0}}; }

ImU32 direction_colour(Direction direction) {
  if (direction == Direction::to_device) return colour::blue;
  if (direction == Direction::from_device) return colour::green;
  return direction == Direction::coherent ? colour::violet : colour::amber;
}

void draw_direction(const Box& box, Direction direction, ImU32 tint) {
  const Box lane = inset(box);
  const Point left{lane.corner.x, lane.end().y - em(0.25F)};
  const Point right{lane.end().x, left.y};
  if (direction != Direction::from_device) draw_arrow(left + Point{em(0.4F), 0}, right, tint);
  if (direction != Direction::to_device) draw_arrow(right - Point{em(0.4F), 0}, left, tint);
  draw_text({lane.corner, {lane.size.x, em(0.9F)}}, name_of(direction), colour::faint,
            Align::centre);
}

void draw_mapping(Document& document, const Box& row, const Object& object,
                  const MappingState& mapping) {
  const State& state = document.state();
  const Event& event = document.event();
  const auto [memory, link, bus, traffic] = columns_of(row);
  const ImU32 tint = object.alive() ? direction_colour(mapping.direction) : colour::line;
  const ImU32 ink = object.alive() ? colour::text : colour::faint;
  if (row.clicked()) document.selected = object.id;

  const bool freed = state.is_dead(mapping.block);
  draw_card(memory, freed && object.alive() ? colour::red : colour::card,
            document.is_lit(mapping.block));
  const std::string size = freed ? "freed" : fmt::format("{} B", mapping.size);
  draw_text({inset(memory).corner, inset(memory).size - Point{text_width(size) + em(0.3F), 0}},
            fmt::format("{} / {}", state.name(object.parent), object.name), ink);
  draw_text(inset(memory), size, colour::faint, Align::right);
  draw_direction(link, mapping.direction, tint);
  draw_card(bus, tint, document.is_lit(object.id));

  const bool reached = event.object == object.id &&
                       (event.action == Action::dma_read || event.action == Action::dma_write);
  if (reached && mapping.size != 0) {
    const auto share = [&](std::uint64_t bytes) {
      return std::min(1.0F, as_float(bytes) / as_float(mapping.size));
    };
    const std::uint64_t offset = event.values[mapping_use::address] - mapping.address;
    ImGui::GetWindowDrawList()->AddRectFilled(
        bus.corner + Point{bus.size.x * share(offset), 0},
        bus.corner +
            Point{bus.size.x * share(offset + event.values[mapping_use::size]) + 2, bus.size.y},
        colour::faded(object.alive() ? colour::amber : colour::red, 110));
  }
  {
    const Monospace font;
    draw_text(inset(bus),
              fmt::format("{:#x} - {:#x}", mapping.address, mapping.address + mapping.size), ink);
  }
  if (reached)
    draw_text(inset(traffic),
              fmt::format("{} {} B", event.action == Action::dma_read ? "reads" : "writes",
                          event.values[mapping_use::size]),
              colour::amber);
  else if (!object.alive())
    draw_text(inset(traffic), fmt::format("unmapped at {}", raw(object.destroyed)), colour::faint);
  else if (mapping.dma_bytes != 0)
    draw_text(inset(traffic), fmt::format("{} B so far", mapping.dma_bytes), colour::faint);
}

}  // namespace

void draw_mappings(Document& document) {
  constexpr std::uint64_t afterglow = 40;
  // Those just unmapped stay for a while, so that stepping shows them go.
  std::vector<const Object*> shown = document.state().objects();
  std::erase_if(shown, [&](const Object* object) {
    const bool recent =
        raw(document.cursor()) - raw(object->destroyed) < afterglow || document.is_lit(object->id);
    return object->as<MappingState>() == nullptr || !(object->alive() || recent);
  });
  if (shown.empty()) {
    show("Nothing is mapped at this event.", colour::faint);
    return;
  }
  std::ranges::sort(shown, {}, [&](const Object* it) {
    return std::tuple(document.node_of(it->id), it->as<MappingState>()->address, it->id);
  });

  const auto titles = columns_of(reserve({available_width(), em()}));
  draw_text(inset(titles[0]), "Memory", colour::faint);
  draw_text(inset(titles[2]), "Bus addresses", colour::faint);
  draw_text(inset(titles[3]), "Device's DMA", colour::faint);
  ImGui::BeginChild("rows");
  const bool several_nodes =
      document.node_of(shown.front()->id) != document.node_of(shown.back()->id);
  ObjectId node = ObjectId::none;
  for (const Object* object : shown) {
    if (several_nodes &&
        std::exchange(node, document.node_of(object->id)) != document.node_of(object->id))
      show_heading(document.state().name(node));
    const Box row = reserve({available_width(), em(1.45F)});
    if (row.visible()) draw_mapping(document, row, *object, *object->as<MappingState>());
    if (object->id == document.event().object) scroll_here_once(row, raw(document.cursor()));
  }
  ImGui::EndChild();
}

}  // namespace fabscope::gui
