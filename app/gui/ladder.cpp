// The latest messages, as arrows between a line for each node.

#include <algorithm>
#include <map>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

/// A message between two nodes, and what has become of it by the current event.
struct Transit {
  enum class Fate : std::uint8_t { in_flight, arrived, dropped };

  std::shared_ptr<const Event> event;
  ObjectId from = ObjectId::none;
  ObjectId to = ObjectId::none;  ///< None if nothing from its port has arrived anywhere.
  Fate fate = Fate::in_flight;
  Seq last = Seq::none;  ///< The event that settled its fate.
};

/// A message that has not arrived is going where the others from its port went.
void infer_destinations(std::vector<Transit>& transits) {
  std::map<ObjectId, ObjectId> destinations;
  for (const Transit& transit : transits)
    if (transit.to != ObjectId::none) destinations[transit.event->object] = transit.to;
  for (Transit& transit : transits)
    if (transit.to == ObjectId::none) transit.to = destinations[transit.event->object];
}

/// The latest `count`, oldest first.
std::vector<Transit> recent_transits(Document& document, std::size_t count) {
  constexpr std::uint64_t reach = 4'000;
  constexpr std::size_t more_for_destinations = 32;
  const State& state = document.state();
  std::vector<Transit> transits;
  std::map<Seq, Transit> endings;  // By the event that led to them.
  const std::uint64_t last = raw(document.cursor());
  for (std::uint64_t seq = last;
       seq > 0 && last - seq < reach && transits.size() < count + more_for_destinations; --seq) {
    const auto event = document.source.event_at(Seq{seq});
    const Object* object = event ? state.find(event->object) : nullptr;
    if (object == nullptr) continue;
    if (const auto* target = object->as<QueuePairState>(); event->action == Action::observed)
      transits.push_back({event, event->actor, target == nullptr ? ObjectId::none : target->node,
                          Transit::Fate::arrived, event->seq});
    if (object->type != ObjectType::port) continue;
    auto ending = endings.extract(event->seq);
    if (event->action == Action::sent) {
      Transit& transit = transits.emplace_back(ending.empty() ? Transit{} : ending.mapped());
      transit.event = event;
      transit.from = document.node_of(object->id);
    } else if (event->action == Action::dropped) {
      endings[event->cause] = {.fate = Transit::Fate::dropped, .last = event->seq};
    } else if (event->kind() == Kind::message) {
      endings[event->cause] = {
          .to = document.node_of(object->id), .fate = Transit::Fate::arrived, .last = event->seq};
    } else if (!ending.empty()) {
      endings[event->cause] = ending.mapped();
    }
  }
  infer_destinations(transits);
  transits.resize(std::min(transits.size(), count));
  std::ranges::reverse(transits);
  return transits;
}

/// Where each node's line runs.
using Columns = std::map<ObjectId, float>;

Columns place_columns(const std::vector<Transit>& transits, const Box& lane) {
  Columns columns;
  for (const Transit& transit : transits)
    columns.insert({{transit.from, 0.0F}, {transit.to, 0.0F}});
  columns.erase(ObjectId::none);
  const float step = lane.size.x / as_float(std::max<std::size_t>(columns.size(), 2) - 1);
  for (std::size_t index = 0; auto& [node, x] : columns)
    x = lane.corner.x + step * as_float(index++);
  return columns;
}

void draw_flight(const Transit& transit, Point from, Point to) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImU32 tint = to.x > from.x ? colour::blue : colour::teal;
  if (transit.fate == Transit::Fate::dropped) {
    const Point end = from + (to - from) * 0.9F;
    const float arm = em(0.3F);
    canvas.AddLine(from, end, colour::red, 1.5F);
    canvas.AddLine(end - Point{arm, arm}, end + Point{arm, arm}, colour::red, 2);
    canvas.AddLine(end - Point{arm, -arm}, end + Point{arm, -arm}, colour::red, 2);
  } else if (transit.from == transit.to) {
    canvas.AddCircle(from - Point{0, em(0.3F)}, em(0.3F), colour::violet, 0, 1.5F);
  } else if (transit.fate == Transit::Fate::arrived) {
    draw_arrow(from, to, tint);
  } else {
    draw_arrow(from, from + (to - from) * 0.6F, colour::faded(tint, 150));
  }
}

void draw_transit(const Document& document, const Box& row, const Box& lane, const Transit& transit,
                  const Columns& columns) {
  if (document.cursor() == transit.event->seq || document.cursor() == transit.last)
    ImGui::GetWindowDrawList()->AddRectFilled(row.corner, row.end(),
                                              colour::faded(colour::blue, 35));
  const auto x_of = [&](ObjectId node, float otherwise) {
    return columns.contains(node) ? columns.at(node) : otherwise;
  };
  const float from = x_of(transit.from, lane.corner.x);
  const float to = x_of(transit.to, from < lane.centre().x ? lane.end().x : lane.corner.x);
  const float y = row.end().y - em(0.25F);
  draw_flight(transit, {from, y}, {to, y});

  const Point margin{lane.corner.x - row.corner.x - em(0.7F), row.size.y};
  draw_text({row.corner, margin}, std::to_string(raw(transit.event->seq)), colour::faint,
            Align::right);
  const Box note{{lane.end().x + em(0.7F), row.corner.y}, margin};
  if (transit.fate == Transit::Fate::dropped) draw_text(note, "dropped", colour::red);
  if (transit.fate == Transit::Fate::in_flight) draw_text(note, "in flight", colour::faint);

  const std::string line = headline(*transit.event, document.state(), document.registry.layouts());
  const auto label =
      std::string_view(line).substr(std::min(line.size(), transit.event->name.size() + 1));
  const float width = std::min(text_width(label) + 1, lane.size.x - em());
  const float left = std::max(lane.corner.x + em(0.5F),
                              std::min((from + to - width) / 2, lane.end().x - em(0.5F) - width));
  draw_text({{left, row.corner.y}, {width, em(1.1F)}}, label);
}

}  // namespace

void draw_ladder(Document& document) {
  const Box ladder = reserve(ImGui::GetContentRegionAvail());
  const float inset = std::min(em(6), ladder.size.x / 6);
  const Box lane{ladder.corner + Point{inset, 0}, ladder.size - Point{2 * inset, 0}};
  Box row{ladder.corner + Point{0, em(1.2F)}, {ladder.size.x, em(1.55F)}};
  const auto row_count =
      static_cast<std::size_t>(std::max(0.0F, (ladder.size.y - em(1.2F)) / row.size.y));
  const std::vector<Transit> transits = recent_transits(document, row_count);
  const Columns columns = place_columns(transits, lane);
  const float title_width = std::min(2 * inset, lane.size.x / as_float(columns.size() + 1));
  for (const auto& [node, x] : columns) {
    draw_text({{x - title_width / 2, ladder.corner.y}, {title_width, em(1.1F)}},
              document.state().name(node), colour::faint, Align::centre);
    ImGui::GetWindowDrawList()->AddLine({x, row.corner.y},
                                        {x, row.corner.y + row.size.y * as_float(transits.size())},
                                        colour::line);
  }
  std::optional<Seq> chosen;
  for (const Transit& transit : transits) {
    draw_transit(document, row, lane, transit, columns);
    if (row.clicked()) chosen = transit.event->seq;
    row.corner.y += row.size.y;
  }
  if (chosen) document.move_to(raw(*chosen));
}

}  // namespace fabscope::gui
