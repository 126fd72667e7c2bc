#include <fmt/core.h>

#include <algorithm>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

bool section(const char* title) {
  return ImGui::CollapsingHeader(title, ImGuiTreeNodeFlags_DefaultOpen);
}

Box draw_pair(std::string_view name, std::string_view value, bool marked = false,
              float name_width = 0) {
  const Box row = reserve({available_width(), em(0.85F)});
  if (!row.visible()) return row;
  if (marked)
    ImGui::GetWindowDrawList()->AddRectFilled(row.corner - Point{2, 2}, row.end() + Point{0, 2},
                                              colour::faded(colour::blue, 80));
  const float split =
      std::min(std::max(std::max(name_width, text_width(name)) + em(0.5F), row.size.x * 0.36F),
               row.size.x * 0.65F);
  draw_text({row.corner, {split - em(0.4F), row.size.y}}, name, colour::faint);
  draw_text({row.corner + Point{split, 0}, {row.size.x - split, row.size.y}}, value);
  return row;
}

void draw_event_findings(const Document& document) {
  for (const Finding& finding : document.findings_in(document.cursor(), document.cursor())) {
    show_wrapped(fmt::format("{}: {}", name_of(finding.severity), finding.rule),
                 colour::of(finding.severity));
    show_wrapped(fmt::format("{}. Blames {}.", finding.message, finding.blame));
    if (const Rule* rule = document.registry.find_rule(finding.rule))
      show_wrapped(rule->explanation, colour::faint);
    ImGui::Separator();
  }
}

void draw_selected_object(const Document& document) {
  const Object* object = document.state().find(document.selected);
  if (object == nullptr || !section("Selected object")) return;
  const Monospace font;
  draw_pair(name_of(object->type), object->name);
  if (!object->alive() || !object->state.empty())
    draw_pair("state", object->alive() ? object->state : "destroyed");
  for (const Field& field : fields_of(*object, document.state()))
    draw_pair(field.name, labelled_text(field));
}

/// Returns the event that was clicked, if any.
Seq draw_causes(Document& document) {
  constexpr int max_causes = 12;
  Seq chosen = Seq::none;
  const Monospace font;
  auto cause = document.source.event_at(document.event().cause);
  for (int count = 0; cause && count < max_causes;
       ++count, cause = document.source.event_at(cause->cause)) {
    const Box row{ImGui::GetCursorScreenPos(), {available_width(), em()}};
    if (ImGui::Selectable(fmt::format("##cause{}", count).c_str())) chosen = cause->seq;
    if (!row.visible()) continue;
    const std::string what = headline(*cause, document.state(), document.registry.layouts());
    draw_text(row,
              fmt::format("{} {} {}", raw(cause->seq), name_of(cause->action),
                          what.empty() ? document.state().name(cause->object) : what),
              colour::of(cause->kind()));
  }
  return chosen;
}

}  // namespace

void Inspector::draw(Document& document) {
  const Event& event = document.event();
  const State& state = document.state();
  ImGui::PushStyleColor(ImGuiCol_Header, colour::card);
  show_heading(
      fmt::format("Event {}: {} {}", raw(event.seq), name_of(event.kind()), name_of(event.action)));
  draw_event_findings(document);
  {
    const Monospace font;
    if (!event.name.empty()) draw_pair("name", event.name);
    draw_pair("object", fit_path(state.path(event.object), available_width() * 0.64F));
    if (event.thread != ObjectId::none) draw_pair("thread", state.name(event.thread));
    if (event.actor != event.thread) draw_pair("actor", state.name(event.actor));
  }
  draw_selected_object(document);
  const Fields fields = fields_of(event, state, document.registry.layouts());
  // Fields and bytes scroll apart, so that a field and its bytes can be seen together.
  const float room = std::max(em(8), ImGui::GetContentRegionAvail().y - em(12));
  if (!fields.empty() && section("Fields"))
    draw_fields(fields, event.bytes.empty() ? room : room * 0.66F);
  if (!event.bytes.empty() && section("Bytes")) draw_bytes(event.bytes, fields, room * 0.34F);
  const Seq chosen =
      event.cause != Seq::none && section("Caused by") ? draw_causes(document) : Seq::none;
  ImGui::PopStyleColor();
  if (chosen != Seq::none) document.move_to(raw(chosen));
}

void Inspector::draw_fields(const Fields& fields, float max_height) {
  const Monospace font;
  const float row_height = em(0.85F) + ImGui::GetStyle().ItemSpacing.y;
  ImGui::BeginChild("fields", {0, std::min(max_height, as_float(fields.size()) * row_height)});
  float name_width = 0;
  for (const Field& field : fields) name_width = std::max(name_width, text_width(field.name));
  name_width = std::min(name_width, available_width() * 0.46F);
  for (const Field& field : fields) {
    if (draw_pair(field.name, labelled_text(field), field.name == marked_field_, name_width)
            .clicked())
      mark(field, Part::bytes);
    if (field.name == marked_field_ && reveal_ == Part::fields) ImGui::SetScrollHereY();
  }
  if (reveal_ == Part::fields) reveal_.reset();
  ImGui::EndChild();
}

void Inspector::draw_bytes(ByteView bytes, const Fields& fields, float max_height) {
  const Monospace font;
  const Point cell{text_width("00 "), em(1.1F)};
  const float margin = text_width("0000 ");
  const std::size_t per_row = available_width() - em() >= margin + 16 * cell.x ? 16 : 8;
  const std::size_t row_count = (bytes.size() + per_row - 1) / per_row;
  ImGui::BeginChild("bytes", {0, std::min(max_height, as_float(row_count) * cell.y + 2)});
  const Box area = reserve({available_width(), as_float(row_count) * cell.y});
  const auto holds = [](const Field& field, std::size_t at) {
    return at - field.offset < field.size;
  };
  const auto marked = std::ranges::find(fields, marked_field_, &Field::name);
  if (reveal_ == Part::bytes && marked != fields.end())
    ImGui::SetScrollY(as_float(marked->offset / per_row) * cell.y - cell.y);
  if (reveal_ == Part::bytes) reveal_.reset();

  for (auto row = static_cast<std::size_t>(ImGui::GetScrollY() / cell.y); row < row_count; ++row) {
    const Point start = area.corner + Point{0, as_float(row) * cell.y};
    if (as_float(row) * cell.y > ImGui::GetScrollY() + max_height) break;
    draw_text({start, {2 * margin, cell.y}}, fmt::format("{:04x}", row * per_row), colour::faint);
    for (std::size_t at = row * per_row; at < std::min(bytes.size(), (row + 1) * per_row); ++at) {
      const Box box{start + Point{margin + as_float(at % per_row) * cell.x, 0}, cell};
      if (marked != fields.end() && holds(*marked, at))
        ImGui::GetWindowDrawList()->AddRectFilled(box.corner, box.end(),
                                                  colour::faded(colour::blue, 110));
      draw_text(box, fmt::format("{:02x}", bytes[at]),
                bytes[at] == 0 ? colour::faint : colour::text, Align::centre);
      if (!box.hovered()) continue;
      const auto field =
          std::ranges::find_if(fields, [&](const Field& it) { return holds(it, at); });
      if (field != fields.end())
        show_tooltip(fmt::format("{} = {}", field->name, labelled_text(*field)));
      if (field != fields.end() && box.clicked()) mark(*field, Part::fields);
    }
  }
  ImGui::EndChild();
}

void Inspector::mark(const Field& field, Part reveal) {
  marked_field_ = field.name;
  reveal_ = reveal;
}

}  // namespace fabscope::gui
