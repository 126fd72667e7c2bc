#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

/// A packet between two nodes, and what has become of it by the current event.
struct Transit {
  enum class Fate : std::uint8_t { in_flight, arrived, dropped };

  std::shared_ptr<const Event> event;
  ObjectId from = ObjectId::none;
  Fate fate = Fate::in_flight;
  Seq last = Seq::none;  ///< The event that settled its fate.
};

ObjectId node_of(const State& state, ObjectId id) {
  constexpr int max_depth = 32;
  const Object* object = state.find(id);
  for (int depth = 0; object != nullptr && object->type != ObjectType::node && depth < max_depth;
       ++depth)
    object = state.find(object->parent);
  return object == nullptr ? ObjectId::none : object->id;
}

/// The latest `count`, oldest first.
std::vector<Transit> recent_transits(Document& document, std::size_t count) {
  constexpr std::uint64_t reach = 4'000;
  const State& state = document.state();
  std::vector<Transit> transits;
  std::map<Seq, Transit> endings;  // By the event that led to them.
  const std::uint64_t last = raw(document.cursor());
  for (std::uint64_t seq = last; seq > 0 && last - seq < reach && transits.size() < count; --seq) {
    const auto event = document.source.event_at(Seq{seq});
    const Object* object = event ? state.find(event->object) : nullptr;
    if (object == nullptr) continue;
    if (event->action == Action::observed)
      transits.push_back({event, event->actor, Transit::Fate::arrived, event->seq});
    if (object->type != ObjectType::port) continue;
    auto ending = endings.extract(event->seq);
    if (event->action == Action::sent) {
      Transit& transit = transits.emplace_back(ending.empty() ? Transit{} : ending.mapped());
      transit.event = event;
      transit.from = node_of(state, object->id);
    } else if (event->kind() == Kind::message) {
      const auto fate =
          event->action == Action::dropped ? Transit::Fate::dropped : Transit::Fate::arrived;
      endings[event->cause] = {.fate = fate, .last = event->seq};
    } else if (!ending.empty()) {
      endings[event->cause] = ending.mapped();
    }
  }
  std::ranges::reverse(transits);
  return transits;
}

void draw_end(Document& document, const Box& box, const Object& object) {
  const State& state = document.state();
  draw_card(box, colour::card, document.is_lit(object.id));
  if (box.clicked()) document.selected = object.id;
  const Point line{box.size.x - em(1.2F), em(1.3F)};
  const Point first = box.corner + Point{em(0.6F), em(0.3F)};
  draw_text({first, line}, state.name(object.as<QueuePairState>()->node), colour::faint);
  draw_text({first + Point{0, line.y}, line}, object.name);
  if (object.state.empty()) return;
  const Point size{std::min(text_width(object.state) + em(), line.x / 2), em(1.25F)};
  const Box chip{{first.x + line.x - size.x, first.y + line.y}, size};
  draw_card(chip, object.halted ? colour::red : colour::green, false);
  draw_text(chip, object.state, colour::text, Align::centre);
}

/// How full the ring of a queue pair is, if it has one.
std::string outstanding(const std::vector<const Object*>& objects, ObjectId parent) {
  const auto ring = std::ranges::find_if(objects, [&](const Object* it) {
    return it->parent == parent && it->alive() && it->as<RingState>() != nullptr;
  });
  return ring == objects.end() ? ""
                               : fmt::format("{} unacknowledged", (*ring)->as<RingState>()->used());
}

void draw_pair_row(Document& document, const std::vector<const Object*>& objects,
                   const Object* left, const Object* right) {
  const Box row = reserve({available_width(), em(3.3F)});
  if (!row.visible()) return;
  const Point size{std::min(em(12), row.size.x / 3), row.size.y};
  draw_end(document, {row.corner, size}, *left);
  const Box middle{row.corner + Point{size.x + em(0.5F), 0},
                   {row.size.x - 2 * size.x - em(), row.size.y}};
  if (right == nullptr) {
    draw_text(middle, "no peer is known", colour::faint);
    return;
  }
  draw_end(document, {{row.end().x - size.x, row.corner.y}, size}, *right);
  const float upper = middle.centre().y - em(0.25F);
  const float lower = middle.centre().y + em(0.25F);
  draw_arrow({middle.corner.x, upper}, {middle.end().x, upper},
             left->halted ? colour::line : colour::blue);
  draw_arrow({middle.end().x, lower}, {middle.corner.x, lower},
             right->halted ? colour::line : colour::teal);
  draw_text({middle.corner, {middle.size.x, em(1.2F)}}, outstanding(objects, left->id),
            colour::faint, Align::centre);
  draw_text({{middle.corner.x, middle.end().y - em(1.2F)}, {middle.size.x, em(1.2F)}},
            outstanding(objects, right->id), colour::faint, Align::centre);
}

/// Returns true if it was clicked.
bool draw_transit(const Document& document, const Box& row, const Transit& transit,
                  bool rightwards) {
  const float inset = std::min(em(6), row.size.x / 6);
  const Box lane{row.corner + Point{inset, 0}, row.size - Point{2 * inset, 0}};
  const bool current = document.cursor() == transit.event->seq || document.cursor() == transit.last;
  const float y = lane.end().y - em(0.25F);
  const Point from{rightwards ? lane.corner.x : lane.end().x, y};
  const Point to{rightwards ? lane.end().x : lane.corner.x, y};
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  if (current) canvas.AddRectFilled(row.corner, row.end(), colour::faded(colour::blue, 35));
  for (const float x : {from.x, to.x})
    canvas.AddLine({x, row.corner.y}, {x, row.end().y}, colour::line);

  const ImU32 tint = rightwards ? colour::blue : colour::teal;
  std::string note;
  if (transit.fate == Transit::Fate::arrived) {
    draw_arrow(from, to, tint);
  } else if (transit.fate == Transit::Fate::in_flight) {
    draw_arrow(from, from + (to - from) * 0.6F, colour::faded(tint, 150));
    note = "in flight";
  } else {
    const Point end = from + (to - from) * 0.9F;
    const float arm = em(0.3F);
    canvas.AddLine(from, end, colour::red, 1.5F);
    canvas.AddLine(end - Point{arm, arm}, end + Point{arm, arm}, colour::red, 2);
    canvas.AddLine(end - Point{arm, -arm}, end + Point{arm, -arm}, colour::red, 2);
    note = "dropped";
  }
  const Point margin{inset - em(0.5F), row.size.y};
  draw_text({row.corner, margin}, std::to_string(raw(transit.event->seq)), colour::faint,
            Align::right);
  draw_text({{lane.end().x + em(0.5F), row.corner.y}, margin}, note,
            transit.fate == Transit::Fate::dropped ? colour::red : colour::faint);
  const std::string label = headline(*transit.event, document.state(), document.registry.layouts());
  draw_text({lane.corner + Point{em(0.5F), 0}, {lane.size.x - em(), em(1.1F)}},
            std::string_view(label).substr(std::min(label.size(), transit.event->name.size() + 1)),
            colour::text, Align::centre);
  return row.clicked();
}

/// The end on the older node comes first. One that has no live peer stands alone.
using Ends = std::pair<const Object*, const Object*>;

std::vector<Ends> connections_in(const State& state, const std::vector<const Object*>& objects) {
  std::vector<Ends> connections;
  std::set<ObjectId> listed;
  // Those with a peer first, since the peer may not know of them yet.
  for (const bool paired : {true, false}) {
    for (const Object* object : objects) {
      const auto* own = object->as<QueuePairState>();
      if (own == nullptr || !object->alive() || listed.contains(object->id)) continue;
      const auto* other =
          state.is_dead(own->peer) ? nullptr : state.find<QueuePairState>(own->peer);
      if (paired && other != nullptr) {
        const Object* peer = state.find(own->peer);
        connections.push_back(own->node <= other->node ? Ends(object, peer) : Ends(peer, object));
        listed.insert({object->id, peer->id});
      } else if (!paired) {
        connections.emplace_back(object, nullptr);
      }
    }
  }
  return connections;
}

/// Whether it starts at a node that is drawn on the right.
bool comes_from_right(const State& state, const Transit& transit,
                      const std::vector<Ends>& connections) {
  if (const auto* target = state.find<QueuePairState>(transit.event->object))
    return target->node < transit.from;
  return std::ranges::any_of(connections, [&](const Ends& ends) {
    return ends.second != nullptr && ends.second->as<QueuePairState>()->node == transit.from;
  });
}

}  // namespace

void draw_queue_pairs(Document& document) {
  const std::vector<const Object*> objects = document.state().objects();
  const std::vector<Ends> connections = connections_in(document.state(), objects);
  if (connections.empty()) show("No queue pair exists at this event.", colour::faint);

  const float row_height = em(3.3F) + ImGui::GetStyle().ItemSpacing.y;
  const float max_height = std::max(row_height, ImGui::GetContentRegionAvail().y / 2);
  ImGui::BeginChild("pairs",
                    {0, std::clamp(as_float(connections.size()) * row_height, 1.0F, max_height)});
  for (const auto& [left, right] : connections) draw_pair_row(document, objects, left, right);
  ImGui::EndChild();

  const Box ladder = reserve(ImGui::GetContentRegionAvail());
  Box row{ladder.corner, {ladder.size.x, em(1.55F)}};
  const auto row_count = static_cast<std::size_t>(std::max(0.0F, ladder.size.y / row.size.y));
  std::optional<Seq> chosen;
  for (const Transit& transit : recent_transits(document, row_count)) {
    if (draw_transit(document, row, transit,
                     !comes_from_right(document.state(), transit, connections)))
      chosen = transit.event->seq;
    row.corner.y += row.size.y;
  }
  if (chosen) document.move_to(raw(*chosen));
}

}  // namespace fabscope::gui
