#include "app/gui/overlays.h"

namespace fabscope::gui {

bool draw_dialog(UiHost& ui, const Dialog& dialog) {
  const Layer layer("dialog", 1);
  const Box screen = Layer::screen();
  fill(screen, IM_COL32(0, 0, 0, 110));
  const Box room = screen.inset(em(), em());
  const Point size{std::min(em(dialog.size.x), room.width()),
                   std::min(em(dialog.size.y), room.height())};
  Box box = kept_on_screen(
      {room.centre().x - size.x / 2, room.top + (room.height() - size.y) * 0.4F}, size);
  draw_floating(box);
  box = box.inset(em(0.9F), em(0.6F));
  Box heading = box.cut_top(em(1.7F));
  const bool is_closed =
      Button{icon::close, "", "Close (Escape)", Button::Style::flat}.put(heading, Align::right);
  draw_text(heading, dialog.title, {.face = Face::bold});
  box.cut_top(em(0.4F));
  return dialog.draw(ui, box) || is_closed;
}

void Menu::draw(UiHost& ui) {
  const Layer layer("menu", 2);
  const float row_height = std::round(em(1.5F));
  float width = em(8);
  for (const MenuItem& item : items)
    width = std::max(width, text_width(item.label) +
                                std::min(em(16), text_width(item.hint, Face::small)) + em(3));
  const Box box = kept_on_screen(corner, {width, row_height * as_float(items.size()) + em(0.5F)});
  draw_floating(box);
  const bool up = frame().key == "Up";
  if (up || frame().key == "Down")
    chosen =
        (chosen.value_or(up ? 0 : items.size() - 1) + (up ? items.size() - 1 : 1)) % items.size();
  // The click that opened it is still this frame's.
  const bool listens = !std::exchange(is_new, false);
  bool is_answered = listens &&
                     (is_clicked(Layer::screen()) || is_right_clicked(Layer::screen())) &&
                     !is_hovered(box);
  Box rows = box.inset(em(0.25F), em(0.25F));
  for (std::size_t index = 0; index < items.size(); ++index) {
    const MenuItem& item = items[index];
    Box row = rows.cut_top(row_height);
    if (item.action && listens &&
        (draw_choice(row, index == chosen) || (index == chosen && frame().key == "Enter"))) {
      ui.later(item.action);
      is_answered = true;
    }
    row = row.inset(em(0.5F), 0);
    put_text(row, item.label, {item.action ? paint().text : paint().faint});
    draw_text(row, item.hint, caption_ink(Align::right));
  }
  if (is_answered) items.clear();
}

bool draw_error(UiHost& ui, const std::string& message, const Box& box) {
  // A caret under a mistake needs columns that line up.
  const Face face = message.contains('^') ? Face::mono : Face::plain;
  const float width = std::min(em(46), box.width() - em(2));
  const float height = std::min(box.height() / 2, wrapped_height(message, width - em(8.5F), face));
  Box card = Box::at({box.centre().x - width / 2, box.bottom - height - em(2.5F)},
                     {width, height + em(1.5F)});
  if (frame().next_shield.is_empty()) frame().next_shield = card;
  const OnTop on_top;
  draw_floating(card);
  draw_card(card, paint().red, 0.15F);
  put_icon(card, 2.3F, icon::error, paint().red);
  Box buttons = Box::around(card.cut_right(em(6)).centre(), {em(5.5F), em(1.6F)});
  const bool is_dismissed =
      Button{icon::close, "", "Dismiss (Escape)", Button::Style::flat}.put(buttons, Align::right);
  if (Button{.label = "Copy", .style = Button::Style::flat}.put(buttons, Align::right))
    ui.copy(message);
  draw_wrapped(Box::around(card.centre(), {card.width(), height}), message, {.face = face});
  return is_dismissed;
}

}  // namespace fabscope::gui
