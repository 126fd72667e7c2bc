#include "app/gui/panes/object_tree.h"

#include <ranges>
#include <unordered_set>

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

/// By any part of its name or state, or with a slash of its path, in either case.
bool is_sought(const Object& object, const State& state, std::string_view sought) {
  const auto has_it = [&](std::string_view text) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return !std::ranges::search(text, sought, {}, lower, lower).empty();
  };
  return sought.contains('/') ? has_it(state.path(object.id))
                              : has_it(object.name) || has_it(object.state);
}

constexpr float tree_heading = 1.75F;
constexpr float tree_row = 1.25F;

}  // namespace

void ObjectTree::make_lines(const Document& document, const std::string& sought) {
  constexpr std::size_t max_depth = 32;
  constexpr std::size_t many = 200;
  // Children come after their parents, so one pass backwards tells each parent of them.
  std::unordered_map<ObjectId, std::vector<Line>> children;
  std::unordered_set<ObjectId> above_lit;
  std::size_t count = 0;
  for (const Object* object : std::views::reverse(document.objects())) {
    const bool is_found = !sought.empty() && is_sought(*object, document.state(), sought);
    const bool matters =
        (sought.empty() ? document.is_lit(object->id) : is_found) || above_lit.contains(object->id);
    const Object* parent = document.state().find(object->parent);
    const bool is_wanted = sought.empty() && object->alive() && (shows_all_ || !is_minor(*object));
    if (object->type == ObjectType::machine ||
        !(matters || is_wanted || children.contains(object->id)))
      continue;
    children[parent == nullptr || parent->type == ObjectType::machine ? ObjectId::none : parent->id]
        .push_back({.id = object->id, .is_found = is_found});
    if (matters) above_lit.insert(object->parent);
    ++count;
  }
  lines_.clear();
  std::vector<Line> pending = children[ObjectId::none];
  while (!pending.empty()) {
    Line& line = lines_.emplace_back(pending.back());
    pending.pop_back();
    const auto found = children.find(line.id);
    const auto decided = opened_.find(line.id);
    line.has_children = found != children.end() && line.depth < max_depth;
    // Of a large tree, only the way to what is in question is unfolded.
    const bool opens =
        !sought.empty() ||
        (decided == opened_.end() ? count < many || above_lit.contains(line.id) : decided->second);
    line.is_open = line.has_children && opens;
    if (line.is_open)
      for (const Line& child : found->second) pending.emplace_back(child).depth = line.depth + 1;
  }
}

float ObjectTree::wanted_height() const {
  return em(tree_heading) + std::round(em(tree_row)) * as_float(lines_.size());
}

void ObjectTree::draw(const PaneContext& context, Box box) {
  Document& document = context.document;
  Box heading = box.cut_top(em(tree_heading)).inset(0, em(0.125F));
  if (search_.text().empty()) {
    const Box toggle = heading.cut_right(em(2.8F));
    if (draw_checkbox(toggle, "All", shows_all_)) shows_all_ = !shows_all_;
    offer_tooltip(toggle, "Also memory, mappings, locks and callbacks");
  } else if (Button{icon::close, "", "Clear the search", Button::Style::flat}.put(heading,
                                                                                  Align::right)) {
    search_.set_text("");
  }
  const bool entered =
      search_.draw("object search", heading, {"Search objects", icon::search, Face::plain});
  const std::string sought = search_.text();
  if (const std::tuple lines_for{context.moment(), document.selected, sought, shows_all_};
      std::exchange(lines_for_, lines_for) != lines_for)
    make_lines(document, sought);
  const auto found = std::ranges::find(
      lines_, document.selected == ObjectId::none ? document.event().object : document.selected,
      &Line::id);
  if (found != lines_.end())
    rows_.reveal(static_cast<std::uint64_t>(found - lines_.begin()),
                 context.focus() * 31 + lines_.size());
  if (const auto first = std::ranges::find_if(lines_, &Line::is_found);
      entered && first != lines_.end())
    context.ui.later([&document, id = first->id] { document.selected = id; });
  if (lines_.empty() && !sought.empty())
    draw_placeholder(box, "No object at this event has that in its name or state.");
  rows_.draw("objects", box, lines_.size(), em(tree_row), [&](std::uint64_t index, const Box& row) {
    draw_line_of_tree(context, lines_[index], row);
  });
}

void ObjectTree::draw_line_of_tree(const PaneContext& context, const Line& line, const Box& row) {
  const Document& document = context.document;
  const Object& object = *document.state().find(line.id);
  draw_choice(row, object.id == document.selected);
  if (object.id != document.selected) context.light(row.inset(1, 1), object.id);
  Box rest = row;
  rest.cut_left(std::min(row.width() / 3, em(0.55F) * as_float(line.depth)));
  const Box arrow = rest.cut_left(em(0.9F));
  if (line.has_children && draw_fold_arrow(arrow, line.is_open)) {
    opened_[object.id] = !line.is_open;
    lines_for_.reset();
  }
  context.link_object(rest, object.id);
  rest.cut_right(em(0.3F));
  draw_icon(rest.cut_left(em(1.2F)).centre() - Point{em(0.1F), 0}, icon_of(object.type),
            paint().faint, Face::small);
  put_text(
      rest, object.name,
      {object.alive() ? paint().text : paint().faint, line.is_found ? Face::bold : Face::plain});
  draw_text(rest, condition_of(object),
            {object.halted && object.state != "ended" ? paint().amber : paint().faint, Face::small,
             Align::right});
}

}  // namespace fabscope::gui
