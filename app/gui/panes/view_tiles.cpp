#include "app/gui/panes/view_tiles.h"

#include "app/gui/view_table.h"

namespace fabscope::gui {

void ViewTiles::draw_part(ViewLayout& part, Box box) const {
  if (part.parts.empty()) {
    box = draw_pane(box);
    draw_heading(part.view, box.cut_top(em(1.35F)));
    draw_view(part.view, box);
    return;
  }
  const bool is_beside = part.axis == ViewLayout::Axis::beside;
  const auto cut = is_beside ? &Box::cut_left : &Box::cut_top;
  const float length = std::max(1.0F, (is_beside ? box.width() : box.height()) - em(0.375F));
  const auto has_nothing = [this](const ViewLayout& it) {
    return std::ranges::all_of(it.views(), is_empty);
  };
  if (has_nothing(part.parts[0]) != has_nothing(part.parts[1])) {
    const bool first_is_empty = has_nothing(part.parts[0]);
    const float least = std::min(
        length / 2, em(is_beside ? 15 : 4.5F) *
                        as_float(part.parts[first_is_empty ? 0 : 1].count_along(part.axis)));
    draw_part(part.parts[0], (box.*cut)(first_is_empty ? least : length - least));
    (box.*cut)(em(0.375F));
    draw_part(part.parts[1], box);
    return;
  }
  draw_part(part.parts[0], (box.*cut)(length * part.share));
  const std::string edge = fmt::format("edge before {}", info_of(part.parts[1].views()[0]).name);
  part.share =
      std::clamp(part.share + em(draw_splitter(edge.c_str(), (box.*cut)(em(0.375F)))) / length,
                 ViewLayout::min_share, 1 - ViewLayout::min_share);
  draw_part(part.parts[1], box);
}

void ViewTiles::draw_heading(Command view, Box box) const {
  const ViewInfo& info = info_of(view);
  const auto put = [&](std::string_view glyph, const std::string& tooltip) {
    return Button{glyph, "", tooltip, Button::Style::flat}.put(box, Align::right);
  };
  ViewLayout& whole = layout;
  if (is_users && !whole.parts.empty() && put(icon::close, fmt::format("Close {}", info.title)))
    ui.later([&whole, view] { whole.remove(view); });
  if (put(icon::fit, fmt::format("Show {} alone ({})", info.title, info.key))) ui.perform(view);
  for (const auto& [glyph, where, axis] : {std::tuple{icon::rows, "below", ViewLayout::Axis::above},
                                           {icon::columns, "beside", ViewLayout::Axis::beside}})
    if (is_users && put(glyph, fmt::format("Add a view {} {}", where, info.title)))
      show_view_menu(view, false,
                     [&whole, view, axis](Command added) { whole.divide(view, axis, added); });
  put_icon(box, 1.4F, info.icon, paint().faint, Face::small);
  Box title = put_text(box, info.title, {paint().faint, Face::bold});
  if (!is_users) return;
  put_icon(box, 0.4F, icon::unfolded, paint().faint);
  title.right = box.left + em(0.4F);
  offer_tooltip(title, "Show another view here");
  if (is_clicked(title))
    show_view_menu(view, true, [&whole, view](Command other) { whole.replace(view, other); });
}

void ViewTiles::show_view_menu(Command view, bool offers_shown,
                               const std::function<void(Command)>& take) const {
  const std::vector<Command> shown = layout.views();
  std::vector<MenuItem> items;
  for (const ViewInfo& other : view_table) {
    if (other.room == Room::tiled || other.command == view) continue;
    MenuItem& item = items.emplace_back(std::string(other.title));
    const bool is_shown = std::ranges::count(shown, other.command) != 0;
    if (is_shown) item.hint = offers_shown ? "Changes places" : "Already shown";
    if (offers_shown || !is_shown) item.action = [take, chosen = other.command] { take(chosen); };
  }
  ui.show_menu(std::move(items));
}

}  // namespace fabscope::gui
