#include "app/gui/panes/object_tree.h"

#include <ranges>
#include <set>

namespace fabscope::gui {
namespace {

/// The many small things show only when they are in question.
bool is_minor(const Object& object) {
  return object.type == ObjectType::block || object.type == ObjectType::mapping ||
         object.type == ObjectType::lock || object.type == ObjectType::callback ||
         object.type == ObjectType::port ||
         (object.type == ObjectType::resource && object.state.empty());
}

std::string condition_of(const Object& object) {
  if (!object.alive()) return "gone";
  if (const auto* ring = object.as<RingState>())
    return ring->slots == 0 ? std::to_string(ring->used())
                            : fmt::format("{}/{}", ring->used(), ring->slots);
  if (const auto* lock = object.as<LockState>(); lock != nullptr && lock->holder != ObjectId::none)
    return "held";
  if (const auto* thread = object.as<ThreadState>();
      thread != nullptr && thread->blocked_on() != nullptr)
    return "waits";
  return object.state;
}

}  // namespace

std::vector<ObjectTree::Line> ObjectTree::lines(const Document& document) const {
  constexpr std::size_t max_depth = 32;
  // Children come after their parents, so one pass backwards tells each parent of them.
  std::unordered_map<ObjectId, std::vector<const Object*>> children;
  std::set<ObjectId> above_lit;
  for (const Object* object : std::views::reverse(document.objects())) {
    const bool matters = document.is_lit(object->id) || above_lit.contains(object->id);
    const Object* parent = document.state().find(object->parent);
    const bool is_wanted = object->alive() && (shows_all_ || !is_minor(*object));
    if (object->type == ObjectType::machine ||
        !(matters || is_wanted || children.contains(object->id)))
      continue;
    children[parent == nullptr || parent->type == ObjectType::machine ? ObjectId::none : parent->id]
        .push_back(object);
    if (matters) above_lit.insert(object->parent);
  }
  std::vector<Line> result;
  std::vector<Line> pending;
  for (const Object* object : children[ObjectId::none]) pending.push_back({object});
  while (!pending.empty()) {
    Line& line = result.emplace_back(pending.back());
    pending.pop_back();
    const auto found = children.find(line.object->id);
    const auto decided = opened_.find(line.object->id);
    line.has_children = found != children.end() && line.depth < max_depth;
    line.is_open = line.has_children && (decided == opened_.end() || decided->second);
    if (line.is_open)
      for (const Object* child : found->second) pending.push_back({child, line.depth + 1});
  }
  return result;
}

void ObjectTree::draw(const PaneContext& context, Box box) {
  Box heading = box.cut_top(em(1.5F)).inset(em(0.3F), 0);
  const Box toggle = heading.cut_right(em(2.8F));
  if (draw_checkbox(toggle, "All", shows_all_)) shows_all_ = !shows_all_;
  offer_tooltip(toggle, "Also memory, mappings, locks and callbacks");
  draw_text(heading, "Objects", {paint().faint, Face::bold});
  const std::vector<Line> shown = lines(context.document);
  const ObjectId wanted = context.document.selected == ObjectId::none
                              ? context.document.event().object
                              : context.document.selected;
  const auto found = std::ranges::find(shown, wanted, [](const Line& it) { return it.object->id; });
  if (found != shown.end())
    rows_.reveal(static_cast<std::uint64_t>(found - shown.begin()), context.focus());
  rows_.draw("objects", box, shown.size(), em(1.25F), [&](std::uint64_t index, const Box& row) {
    draw_line_of_tree(context, shown[index], row);
  });
}

void ObjectTree::draw_line_of_tree(const PaneContext& context, const Line& line, const Box& row) {
  const Object& object = *line.object;
  const Document& document = context.document;
  draw_choice(row, object.id == document.selected);
  if (object.id != document.selected) context.light(row.inset(1, 1), object.id);
  Box rest = row;
  rest.cut_left(std::min(row.width() / 3, em(0.55F) * as_float(line.depth)));
  const Box arrow = rest.cut_left(em(0.9F));
  if (line.has_children) {
    draw_icon(arrow.centre(), line.is_open ? icon::unfolded : icon::folded, paint().faint);
    if (is_clicked(arrow)) opened_[object.id] = !line.is_open;
  }
  context.link_object(rest, object.id);
  rest.cut_right(em(0.3F));
  draw_icon(rest.cut_left(em(1.2F)).centre() - Point{em(0.1F), 0}, icon_of(object.type),
            paint().faint, Face::small);
  put_text(rest, object.name, {object.alive() ? paint().text : paint().faint});
  draw_text(rest, condition_of(object),
            {object.halted && object.state != "ended" ? paint().amber : paint().faint, Face::small,
             Align::right});
}

}  // namespace fabscope::gui
