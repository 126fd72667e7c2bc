#include <fmt/core.h>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/text.h"

namespace fabscope::gui {
namespace {

using Children = std::multimap<ObjectId, const Object*>;

/// There are many of these, and views of their own.
bool is_minor(const Object& object) {
  return object.type == ObjectType::block || object.type == ObjectType::mapping ||
         object.type == ObjectType::callback || object.type == ObjectType::resource ||
         object.type == ObjectType::lock;
}

std::string status_of(const Object& object) {
  const auto* ring = object.as<RingState>();
  if (ring == nullptr) return object.state;
  return ring->slots == 0 ? std::to_string(ring->used())
                          : fmt::format("{}/{}", ring->used(), ring->slots);
}

void draw_children(Document& document, const Children& children, ObjectId parent, int depth);

void draw_object(Document& document, const Children& children, const Object& object, int depth) {
  constexpr int max_depth = 16;
  const bool leaf = !children.contains(object.id) || depth == max_depth;
  ImGuiTreeNodeFlags flags = ImGuiTreeNodeFlags_DefaultOpen | ImGuiTreeNodeFlags_OpenOnArrow |
                             ImGuiTreeNodeFlags_SpanFullWidth;
  if (leaf) flags |= ImGuiTreeNodeFlags_Leaf;
  if (document.is_lit(object.id)) flags |= ImGuiTreeNodeFlags_Selected;
  const Box row{Point(ImGui::GetCursorScreenPos()) + Point{em(1.6F), 0},
                {available_width() - em(1.8F), em()}};
  const bool open = ImGui::TreeNodeEx(fmt::format("##{}", raw(object.id)).c_str(), flags);
  if (ImGui::IsItemClicked() && !ImGui::IsItemToggledOpen())
    document.selected = document.selected == object.id ? ObjectId::none : object.id;
  if (row.visible()) {
    const std::string status = status_of(object);
    const float status_width = std::min(text_width(status), row.size.x / 2);
    draw_text({row.corner, {row.size.x - status_width - em(0.3F), em()}}, object.name,
              is_minor(object) ? colour::faint : colour::text);
    draw_text({{row.end().x - status_width, row.corner.y}, {status_width, em()}}, status,
              object.halted ? colour::amber : colour::faint);
  }
  if (!open) return;
  if (!leaf) draw_children(document, children, object.id, depth + 1);
  ImGui::TreePop();
}

void draw_children(Document& document, const Children& children, ObjectId parent, int depth) {
  const auto [first, last] = children.equal_range(parent);
  std::uint64_t minor_count = 0;
  for (auto child = first; child != last; ++child) {
    if (is_minor(*child->second))
      ++minor_count;
    else
      draw_object(document, children, *child->second, depth);
  }
  if (minor_count == 0) return;
  ImGui::PushStyleColor(ImGuiCol_Text, colour::faint);
  const bool open = ImGui::TreeNodeEx(fmt::format("{} more###more", minor_count).c_str(),
                                      ImGuiTreeNodeFlags_SpanFullWidth);
  ImGui::PopStyleColor();
  if (!open) return;
  for (auto child = first; child != last; ++child)
    if (is_minor(*child->second)) draw_object(document, children, *child->second, depth);
  ImGui::TreePop();
}

}  // namespace

void draw_object_tree(Document& document) {
  show_heading("Objects");
  const State& state = document.state();
  Children children;
  for (const Object* object : state.objects()) {
    const Object* parent = state.find(object->parent);
    const bool top = parent == nullptr || !parent->alive() || parent->type == ObjectType::machine;
    if (object->alive() && object->type != ObjectType::machine)
      children.emplace(top ? ObjectId::none : parent->id, object);
  }
  ImGui::BeginChild("tree");
  draw_children(document, children, ObjectId::none, 0);
  ImGui::EndChild();
}

}  // namespace fabscope::gui
