#include "app/gui/kit/text_field.h"

#include "app/gui/kit/compatibility.h"

namespace fabscope::gui {

void TextField::set_text(std::string_view text) {
  text = text.substr(0, buffer_.size() - 1);
  *std::ranges::copy(text, buffer_.begin()).out = '\0';
  if (is_active_) pending_ = text;
  wanted_cursor_ = cursor_ = text.size();
}

void TextField::focus() {
  constexpr int frames_to_take_it = 3;
  wants_focus_ = true;
  frame().frames_without_input = frames_to_take_it;
  frame().wants_another = true;
}

void TextField::accept(std::size_t index) {
  if (index >= completions_.words.size()) return;
  const std::string old = text();
  const std::string start = old.substr(0, completions_.begin) + completions_.words[index];
  set_text(start + old.substr(std::min(cursor_, old.size())));
  wanted_cursor_ = cursor_ = std::min(start.size(), cursor_);
}

int TextField::on_edit(ImGuiInputTextCallbackData* data) {
  TextField& field = *static_cast<TextField*>(data->UserData);
  const std::size_t count = field.completions_.words.size();
  if (data->EventFlag == ImGuiInputTextFlags_CallbackCompletion)
    field.accept(field.chosen_.value_or(0));
  if (data->EventFlag == ImGuiInputTextFlags_CallbackHistory && count != 0)
    field.chosen_ = next_choice(field.chosen_, count, data->EventKey == ImGuiKey_UpArrow);
  if (const auto text = std::exchange(field.pending_, std::nullopt)) {
    data->DeleteChars(0, data->BufTextLen);
    data->InsertChars(0, text->c_str());
  }
  if (const auto cursor = std::exchange(field.wanted_cursor_, std::nullopt))
    data->CursorPos = data->SelectionStart = data->SelectionEnd =
        std::min(static_cast<int>(*cursor), data->BufTextLen);
  field.cursor_ = static_cast<std::size_t>(data->CursorPos);
  return 0;
}

bool TextField::draw(const char* id, Box box, const Options& options) {
  const Box whole = box;
  fill(box, paint().pane, em(0.25F));
  const Colour resting = is_active_ ? paint().blue : paint().line;
  draw_border(box, options.mistake ? paint().red : resting);
  box = box.inset(em(0.4F), 0);
  if (!options.icon.empty())
    draw_icon(box.cut_left(em(1.2F)).centre() - Point{em(0.15F), 0},
              options.mistake ? icon::error : options.icon,
              options.mistake ? paint().red : paint().faint);
  if (is_clicked(box)) wanted_cursor_.reset();

  ImGui::SetCursorScreenPos(box.corner());
  ImGui::SetNextItemWidth(std::max(1.0F, box.width()));
  if (std::exchange(wants_focus_, false)) ImGui::SetKeyboardFocusHere();
  push_font(font_of(options.face), height_of(options.face));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding,
                      ImVec2{0, std::floor((box.height() - height_of(options.face)) / 2)});
  ImGui::PushID(id);
  bool entered = ImGui::InputText(
      "##text", buffer_.data(), buffer_.size(),
      ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_CallbackAlways |
          ImGuiInputTextFlags_CallbackCompletion | ImGuiInputTextFlags_CallbackHistory,
      on_edit, this);
  ImGui::PopID();
  ImGui::PopStyleVar();
  ImGui::PopFont();
  // A click on a completion takes the focus away before it is seen.
  const bool keeps_list = is_active_ && list_box_.contains(pointer()) && ImGui::IsAnyMouseDown();
  is_active_ = ImGui::IsItemActive();
  frame().is_typing = frame().is_typing || is_active_;
  if (const auto unseen = is_active_ ? std::nullopt : std::exchange(pending_, std::nullopt))
    set_text(*unseen);
  if (entered && chosen_) {
    accept(*chosen_);
    chosen_.reset();
    focus();
    entered = false;
  }

  const std::string now = text();
  if (now.empty())
    draw_text({box.left + stroke(2), box.top, box.right, box.bottom}, options.hint,
              {faded(paint().faint, 0.8F)});
  else
    name_shape(box, now);
  if (options.mistake && text_width(now, options.face) < box.width()) {
    const auto [left, width] = extent_of_word(now, options.mistake->offset, options.face);
    fill(Box::at({box.left + left, box.centre().y + em(0.5F)}, {width, stroke(2)}), paint().red);
  }
  list_box_ = {};
  if (is_active_ || keeps_list) draw_completions(whole, options);
  return entered;
}

void TextField::draw_completions(const Box& field, const Options& options) {
  constexpr std::size_t max_rows = 9;
  if (const std::string before = text().substr(0, cursor_);
      options.complete && std::exchange(completed_, before) != before) {
    completions_ = before.empty() ? Completions() : options.complete(before);
    chosen_.reset();
  }
  const std::size_t count = completions_.words.size();
  const float width = std::min(std::max(field.width(), em(18)), em(26));
  const std::string_view complaint =
      options.mistake && count == 0 ? options.mistake->message : std::string_view();
  if (count == 0 && complaint.empty()) return;
  const float height = completion_height() * as_float(std::min(count, max_rows)) +
                       wrapped_height(complaint, width - em());
  list_box_ = kept_on_screen({field.left, field.bottom + em(0.15F)}, {width, height + em(0.5F)});
  frame().next_shield = list_box_;
  const OnTop on_top;
  draw_floating(list_box_);
  draw_wrapped(list_box_.inset(em(0.5F), em(0.25F)), complaint, {paint().red});
  if (const auto clicked = draw_completion_rows(list_, list_box_, completions_.words, chosen_))
    accept(*clicked);
  if (!is_active_) focus();
}

std::size_t next_choice(std::optional<std::size_t> chosen, std::size_t count, bool up) {
  return (chosen.value_or(up ? 0 : count - 1) + (up ? count - 1 : 1)) % count;
}

float completion_height() { return std::round(em(1.3F)); }

std::optional<std::size_t> draw_completion_rows(RowList& list, const Box& box,
                                                std::span<const std::string> words,
                                                std::optional<std::size_t> chosen) {
  list.reveal(chosen.value_or(0), chosen.value_or(0) * 4096 + words.size());
  std::optional<std::size_t> clicked;
  list.draw("completions", box.inset(em(0.25F), em(0.25F)), words.size(), completion_height(),
            [&](std::uint64_t index, Box row) {
              if (draw_choice(row, index == chosen)) clicked = index;
              row = row.inset(em(0.4F), 0);
              if (index == chosen.value_or(0)) put_text(row, "Tab", caption_ink(Align::right));
              draw_text(row, words[index], {.face = Face::mono});
            });
  return clicked;
}

std::pair<float, float> extent_of_word(std::string_view text, std::size_t offset, Face face) {
  const std::size_t from = std::min(offset, text.size());
  return {text_width(text.substr(0, from), face),
          std::max(em(0.5F), text_width(text.substr(from, text.find(' ', from) - from), face))};
}

std::optional<TextField::Mistake> mistake_in_filter(std::string_view text,
                                                    const Registry& registry) {
  try {
    static_cast<void>(Filter::parse(text, registry.filter_scope()));
    return std::nullopt;
  } catch (const SyntaxError& error) {
    return TextField::Mistake{std::max<std::size_t>(error.column, 1) - 1, error.what()};
  }
}

}  // namespace fabscope::gui
