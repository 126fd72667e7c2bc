#include "app/gui/views/deadlock.h"

namespace fabscope::gui {
namespace {

std::vector<ObjectId> members_of(std::span<const WaitChain::Link> cycle) {
  std::vector<ObjectId> members;
  for (const WaitChain::Link& link : cycle) {
    members.push_back(link.thread);
    if (link.awaited != link.blocker) members.push_back(link.awaited);
  }
  return members;
}

void draw_cycle_member(const PaneContext& context, ObjectId id, const Box& box) {
  const State& state = context.document.state();
  const auto* thread = state.find<ThreadState>(id);
  draw_card(box, thread == nullptr ? paint().amber : paint().red);
  context.link_object(box, id);
  Box inner = box.inset(em(0.3F), em(0.05F));
  // Where it is stuck: in its callback, or else in its innermost call.
  if (thread != nullptr && thread->frames.size() > 1) {
    const ThreadState::Frame* callback = thread->callback();
    draw_text(inner.cut_bottom(em(0.95F)),
              "in " + (callback == nullptr ? thread->frames.end()[-2] : *callback).name,
              {paint().text, Face::small, Align::centre});
  }
  draw_text(inner,
            fmt::format("{}  {}", thread == nullptr ? icon::lock : icon::thread, state.name(id)),
            {paint().text, Face::bold, Align::centre});
}

/// Two members have both their arrows in one gap, with the words outside them.
void draw_level_arrow(const Box& from, const Box& to, std::string_view verb, bool shares_gap) {
  const float onwards = to.left > from.left ? 1.0F : -1.0F;
  const float y = from.centre().y + (shares_gap ? -onwards * em(0.3F) : em(0.15F));
  const Point start{from.centre().x + onwards * from.width() / 2, y};
  const Point end{to.centre().x - onwards * to.width() / 2, y};
  draw_arrow(start, end, {paint().red, 2});
  const Point above{0, em(0.6F) * (shares_gap ? onwards : 1)};
  draw_text(Box::around((start + end) * 0.5F - above, {std::abs(end.x - start.x), em()}), verb,
            {paint().text, Face::small, Align::centre});
}

void draw_upright_arrow(const Box& from, const Box& to, std::string_view verb) {
  const bool down = to.top > from.top;
  const Point start{from.centre().x, down ? from.bottom : from.top};
  const Point end{to.centre().x, down ? to.top : to.bottom};
  draw_arrow(start, end, {paint().red, 2});
  draw_text(Box::around((start + end) * 0.5F + Point{em(3), 0}, {em(5), em()}), verb,
            {.face = Face::small});
}

}  // namespace

std::vector<WaitChain::Link> find_deadlock(const Document& document) {
  for (const Object* object : document.objects()) {
    const auto* thread = object->as<ThreadState>();
    if (thread == nullptr || thread->blocked_on() == nullptr) continue;
    const WaitChain chain =
        WaitChain::follow(document.state(), object->id, thread->blocked_on()->object);
    if (chain.cyclic && chain.links.back().blocker == object->id) return chain.links;
  }
  return {};
}

float deadlock_height(std::span<const WaitChain::Link> cycle) {
  return em(members_of(cycle).size() > 2 ? 8.4F : 4.8F);
}

void draw_deadlock(const PaneContext& context, std::span<const WaitChain::Link> cycle,
                   const Box& box) {
  draw_card(box, paint().red, 0.05F);
  Box room = box.inset(em(0.7F), em(0.35F));
  draw_text(room.cut_top(em(1.3F)),
            fmt::format("{}  Deadlock: each waits for the next", icon::error),
            {paint().red, Face::bold});
  // Clockwise: along the top row to the right, and along the bottom row back.
  const std::vector<ObjectId> members = members_of(cycle);
  const std::size_t columns = std::max<std::size_t>(2, (members.size() + 1) / 2);
  const float pitch = std::min(em(19), room.width() / (as_float(columns) - 0.35F));
  const Point size{pitch * 0.65F, em(2.2F)};
  const float left = room.centre().x - pitch * as_float(columns - 1) / 2;
  std::vector<Box> places;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const bool is_below = index >= columns;
    const std::size_t column = is_below ? 2 * columns - 1 - index : index;
    places.push_back(
        Box::around({left + pitch * as_float(column),
                     is_below ? room.bottom - size.y / 2 : room.top + size.y / 2 + em(0.25F)},
                    size));
    draw_cycle_member(context, members[index], places.back());
  }
  for (std::size_t index = 0; index < members.size() && members.size() > 1; ++index) {
    const Box& from = places[index];
    const Box& to = places[(index + 1) % places.size()];
    const std::string_view verb =
        context.document.state().find<LockState>(members[index]) == nullptr ? "waits for"
                                                                            : "is held by";
    if (from.top == to.top)
      draw_level_arrow(from, to, verb, members.size() == 2);
    else
      draw_upright_arrow(from, to, verb);
  }
}

}  // namespace fabscope::gui
