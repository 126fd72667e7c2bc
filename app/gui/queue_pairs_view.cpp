#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"

namespace fabscope::gui {
namespace {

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

/// How full the rings of a queue pair are.
std::string outstanding(const std::vector<const Object*>& objects, ObjectId parent) {
  std::vector<const Object*> rings;
  std::ranges::copy_if(objects, std::back_inserter(rings), [&](const Object* it) {
    return it->parent == parent && it->alive() && it->as<RingState>() != nullptr;
  });
  std::string text;
  for (const Object* ring : rings)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", ring->as<RingState>()->used(),
                        rings.size() == 1 ? "unacknowledged" : ring->name);
  return text;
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
  draw_ladder(document);
}

}  // namespace fabscope::gui
