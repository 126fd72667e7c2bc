#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"

namespace fabscope::gui {
namespace {

constexpr float full_turn = 2 * std::numbers::pi_v<float>;

ImU32 pointer_colour(const RingState::Pointer& pointer, std::size_t index) {
  if (pointer.role == Action::produced) return colour::green;
  if (pointer.role == Action::consumed) return colour::amber;
  return index % 2 == 0 ? colour::violet : colour::teal;
}

/// The producer and the consumer first, also before they have moved.
std::vector<RingState::Pointer> pointers_of(const RingState& ring) {
  std::vector<RingState::Pointer> pointers{{"producer", Action::produced, ring.producer},
                                           {"consumer", Action::consumed, ring.consumer}};
  for (const RingState::Pointer& pointer : ring.pointers) {
    if (pointer.role == Action::published)
      pointers.push_back(pointer);
    else
      pointers[pointer.role == Action::produced ? 0 : 1] = pointer;
  }
  return pointers;
}

/// The producer is a triangle, the consumer a square, and the copies are dots.
void draw_marker(Point centre, Point inward, const RingState::Pointer& pointer, ImU32 tint) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const Point along = inward * em(0.32F);
  const Point across{along.y, -along.x};
  if (pointer.role == Action::produced)
    canvas.AddTriangleFilled(centre + along, centre - along - across, centre - along + across,
                             tint);
  else if (pointer.role == Action::consumed)
    canvas.AddRectFilled(centre - Point{em(0.22F), em(0.22F)}, centre + Point{em(0.22F), em(0.22F)},
                         tint);
  else
    canvas.AddCircleFilled(centre, em(0.2F), tint);
}

/// Slot 0 is at the top, and they run clockwise.
void draw_circle(const Box& box, const RingState& ring) {
  constexpr std::uint64_t max_drawn_slots = 64;
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const float radius = box.size.y / 2 - em(1.3F);
  const float slot_angle = full_turn / as_float(ring.slots);
  const auto angle_of = [&](std::uint64_t counter) {
    return as_float(counter % ring.slots) * slot_angle - full_turn / 4;
  };
  const auto stroke = [&](float from, float to, ImU32 tint) {
    canvas.PathArcTo(box.centre(), radius, from, to, 4 + static_cast<int>((to - from) * 10));
    canvas.PathStroke(tint, 0, em(0.9F));
  };
  const ImU32 filled = ring.used() > ring.slots ? colour::red : colour::blue;
  if (ring.slots <= max_drawn_slots) {
    const float gap = std::min(slot_angle / 6, 0.04F);
    for (std::uint64_t place = 0; place < ring.slots; ++place) {
      const float start = angle_of(ring.consumer + place);
      stroke(start + gap, start + slot_angle - gap, place < ring.used() ? filled : colour::line);
    }
  } else {
    stroke(0, full_turn, colour::line);
    const float start = angle_of(ring.consumer);
    if (ring.used() != 0)
      stroke(start, start + as_float(std::min(ring.used(), ring.slots)) * slot_angle, filled);
  }

  const std::vector<RingState::Pointer> pointers = pointers_of(ring);
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    const RingState::Pointer& pointer = pointers[index];
    // Each kind has its own orbit, and copies fan out, so that equal pointers all show.
    const float fan = index % 2 == 0 ? 0.17F : -0.17F;
    const float angle = angle_of(pointer.value) + (pointer.role == Action::published ? fan : 0);
    const Point outward{std::cos(angle), std::sin(angle)};
    const float orbit = radius + (pointer.role == Action::consumed ? -em(0.85F) : em(0.85F));
    draw_marker(box.centre() + outward * orbit, outward * -1, pointer,
                pointer_colour(pointer, index));
  }
  draw_text(box, fmt::format("{}/{}", ring.used(), ring.slots), colour::text, Align::centre);
}

/// A queue with no fixed size: its oldest entry is on the left.
void draw_queue(const Box& box, const RingState& ring) {
  constexpr std::uint64_t cell_count = 8;
  const Point cell{(box.size.x - em()) / cell_count, em(1.6F)};
  const Point start{box.corner.x + em(0.5F), box.centre().y - cell.y};
  for (std::uint64_t place = 0; place < cell_count; ++place) {
    const Point corner = start + Point{as_float(place) * cell.x, 0};
    ImGui::GetWindowDrawList()->AddRectFilled(corner, corner + cell - Point{2, 0},
                                              place < ring.used() ? colour::blue : colour::line, 2);
  }
  const std::vector<RingState::Pointer> pointers = pointers_of(ring);
  draw_marker(start + Point{as_float(std::min(ring.used(), cell_count)) * cell.x, -em(0.5F)},
              {0, 1}, pointers[0], colour::green);
  draw_marker(start + Point{0, cell.y + em(0.5F)}, {0, 1}, pointers[1], colour::amber);
  draw_text({{box.corner.x, start.y + cell.y + em(0.8F)}, {box.size.x, em()}},
            fmt::format("{} waiting", ring.used()), colour::text, Align::centre);
}

void draw_ring_card(Document& document, const Box& card, const Object& object,
                    const RingState& ring) {
  constexpr std::size_t max_listed = 5;
  draw_card(card, colour::card, document.is_lit(object.id));
  if (card.clicked()) document.selected = object.id;
  const Box title{card.corner + Point{em(0.6F), em(0.3F)}, {card.size.x - em(1.2F), em(1.2F)}};
  const float state_width = std::min(text_width(object.state), title.size.x / 2);
  draw_text({title.corner, title.size - Point{state_width + em(0.3F), 0}},
            fmt::format("{}: {} / {}", document.state().name(document.node_of(object.id)),
                        document.state().name(object.parent), object.name));
  draw_text({{title.end().x - state_width, title.corner.y}, {state_width, title.size.y}},
            object.state, object.halted ? colour::amber : colour::faint);

  const float side = card.size.y - em(1.9F);
  const Box picture{{card.corner.x + em(0.3F), title.end().y + em(0.2F)}, {side, side}};
  (ring.slots == 0 ? draw_queue : draw_circle)(picture, ring);
  const std::vector<RingState::Pointer> pointers = pointers_of(ring);
  const std::size_t count = std::min(pointers.size(), max_listed);
  for (std::size_t index = 0; index < count; ++index) {
    const Point at{picture.end().x + em(0.5F),
                   picture.centre().y + (as_float(index) - as_float(count) / 2) * em(1.3F)};
    const Box line{at + Point{em(0.6F), 0}, {card.end().x - at.x - em(1.2F), em(1.3F)}};
    const std::string value = std::to_string(pointers[index].value);
    draw_marker({at.x, line.centre().y}, {0, 1}, pointers[index],
                pointer_colour(pointers[index], index));
    draw_text({line.corner, line.size - Point{text_width(value) + em(0.2F), 0}},
              pointers[index].name, colour::faint);
    draw_text(line, value, colour::text, Align::right);
  }
}

}  // namespace

void draw_rings(Document& document) {
  const float spacing = ImGui::GetStyle().ItemSpacing.x;
  const auto per_row = static_cast<std::size_t>(
      std::max(1.0F, (available_width() + spacing) / (em(18.5F) + spacing)));
  const Point size{std::floor((available_width() + spacing) / as_float(per_row) - spacing),
                   em(10.6F)};
  std::size_t count = 0;
  for (const Object* object : document.state().objects()) {
    const auto* ring = object->as<RingState>();
    if (ring == nullptr || !object->alive()) continue;
    if (count++ % per_row != 0) ImGui::SameLine();
    const Box card = reserve(size);
    if (card.visible()) draw_ring_card(document, card, *object, *ring);
    if (object->id == document.event().object) scroll_here_once(card, raw(document.cursor()));
  }
  if (count == 0) show("No ring exists at this event.", colour::faint);
}

}  // namespace fabscope::gui
