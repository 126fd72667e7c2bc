#include "app/gui/kit/text_editor.h"

#include "app/gui/kit/compatibility.h"
#include "app/gui/kit/text_field.h"
#include "core/base/text.h"

namespace fabscope::gui {

std::string_view TextEditor::line_before_cursor() const {
  const std::string_view before = std::string_view(buffer_).substr(0, cursor_);
  return before.substr(before.rfind('\n') + 1);
}

void TextEditor::focus_at(std::size_t offset) {
  constexpr int frames_to_take_it = 3;
  wants_focus_ = true;
  wanted_selection_ = {offset, offset};
  frame().frames_without_input = frames_to_take_it;
}

void TextEditor::go_to(std::size_t line, std::size_t column) {
  std::size_t offset = 0;
  for (std::size_t number = 1; number < line && offset < buffer_.size(); ++number)
    offset = std::min(buffer_.find('\n', offset), buffer_.size()) + 1;
  focus_at(offset + std::max<std::size_t>(column, 1) - 1);
}

void TextEditor::type(std::size_t begin, std::string text) {
  constexpr int frames_to_type_it = 2;
  if (begin != cursor_) wanted_selection_ = {begin, cursor_};
  typing_ = std::move(text);
  frame().frames_without_input = frames_to_type_it;
}

void TextEditor::accept(std::size_t index) {
  type(cursor_ - line_before_cursor().size() + completions_.begin, completions_.words.at(index));
  completions_ = {};
}

bool TextEditor::on_enter() {
  if (chosen_ && !completions_.words.empty()) {
    accept(*chosen_);
    return false;
  }
  const std::string_view line = line_before_cursor();
  type(cursor_, std::string(std::min(line.find_first_not_of(' '), line.size()), ' '));
  return true;
}

int TextEditor::on_edit(ImGuiInputTextCallbackData* data) {
  TextEditor& editor = *static_cast<TextEditor*>(data->UserData);
  const std::string& key = frame().key;
  if (data->EventFlag == ImGuiInputTextFlags_CallbackResize) {
    editor.buffer_.resize(static_cast<std::size_t>(data->BufTextLen));
    data->Buf = editor.buffer_.data();
    return 0;
  }
  if (data->EventFlag == ImGuiInputTextFlags_CallbackCharFilter)
    return data->EventChar == '\n' && key == "Enter" && !editor.on_enter() ? 1 : 0;

  const std::size_t count = editor.completions_.words.size();
  if (data->EventFlag == ImGuiInputTextFlags_CallbackCompletion && count != 0) {
    editor.accept(editor.chosen_.value_or(0));
  } else if (data->EventFlag == ImGuiInputTextFlags_CallbackCompletion) {
    if (!data->HasSelection()) editor.type(editor.cursor_, "  ");
  } else if (count != 0 && (key == "Up" || key == "Down")) {
    editor.chosen_ = next_choice(editor.chosen_, count, key == "Up");
    editor.wanted_selection_ = {editor.cursor_, editor.cursor_};
  }
  if (const auto selection = std::exchange(editor.wanted_selection_, std::nullopt)) {
    data->SelectionStart = std::min(static_cast<int>(selection->first), data->BufTextLen);
    data->CursorPos = data->SelectionEnd =
        std::min(static_cast<int>(selection->second), data->BufTextLen);
  }
  editor.cursor_ = static_cast<std::size_t>(data->CursorPos);
  return 0;
}

std::optional<std::string> TextEditor::draw(Box box, const std::string& text,
                                            const Options& options) {
  draw_border(box, is_active_ ? paint().blue : paint().line);
  box = box.inset(stroke(), stroke(2));
  const Box gutter = box.cut_left(em(2.6F));
  const Point padding{em(0.3F), em(0.2F)};
  const std::size_t old_cursor = cursor_;
  buffer_ = text;

  ImGuiIO& io = ImGui::GetIO();
  if (!wanted_selection_)
    for (const char letter : std::exchange(typing_, ""))
      io.InputQueueCharacters.push_back(static_cast<unsigned char>(letter));
  // A click on a completion is none into the text under it.
  const bool is_clicked_now = io.MouseClicked[ImGuiMouseButton_Left];
  if (frame().shield.contains(pointer())) io.MouseClicked[ImGuiMouseButton_Left] = false;
  ImGui::SetCursorScreenPos(box.corner());
  if (std::exchange(wants_focus_, false)) ImGui::SetKeyboardFocusHere();
  push_font(font_of(Face::mono), height_of(Face::mono));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, padding);
  const int editing = ImGuiInputTextFlags_CallbackResize | ImGuiInputTextFlags_CallbackCompletion |
                      ImGuiInputTextFlags_CallbackCharFilter;
  ImGui::InputTextMultiline("##editor", buffer_.data(), buffer_.size() + 1,
                            {std::max(1.0F, box.width()), std::max(1.0F, box.height())},
                            ImGuiInputTextFlags_CallbackAlways |
                                (options.is_read_only ? ImGuiInputTextFlags_ReadOnly : editing),
                            on_edit, this);
  const bool was_active = std::exchange(is_active_, ImGui::IsItemActive());
  const Point origin = box.corner() + padding - scroll_of_last_editor();
  ImGui::PopStyleVar();
  ImGui::PopFont();
  io.MouseClicked[ImGuiMouseButton_Left] = is_clicked_now;
  frame().is_typing = frame().is_typing || is_active_;

  // On Escape ImGui takes back all that was typed, which nobody means in a whole file.
  if (!is_active_) buffer_ = text;
  // These only close the list, or are a command of the window's.
  if (was_active && !is_active_ &&
      (frame().key == "Ctrl+Enter" || (frame().key == "Escape" && !completions_.words.empty())))
    focus_at(cursor_ = old_cursor);
  const bool is_edited = buffer_ != text;
  if (is_edited || cursor_ != old_cursor || !is_active_) {
    const std::string_view line = line_before_cursor();
    const bool offers =
        is_edited && options.complete && line.find_first_not_of(" \t") != std::string_view::npos;
    completions_ = offers ? options.complete(line) : Completions();
    chosen_.reset();
  }
  draw_lines(gutter, box, origin, options);
  draw_completions(box, origin);
  return is_edited ? std::optional(buffer_) : std::nullopt;
}

void TextEditor::draw_lines(const Box& gutter, const Box& page, Point origin,
                            const Options& options) const {
  const Clip clip({gutter.left, gutter.top, page.right, page.bottom});
  const float height = height_of(Face::mono);
  const std::vector<std::string_view> lines = split(buffer_, '\n');
  const std::size_t first = as_count((page.top - origin.y) / height);
  const std::size_t end = std::min(lines.size(), first + as_count(page.height() / height) + 2);
  for (std::size_t index = first; index < end; ++index) {
    const std::string_view line = lines[index];
    const float top = origin.y + height * as_float(index);
    const Box row{page.left, top, page.right, top + height};
    const auto mark = std::ranges::find(options.marks, index + 1, &Mark::line);
    const bool is_marked = mark != options.marks.end();
    if (is_marked) {
      fill({gutter.left, row.top, row.right, row.bottom}, tint(paint().red, 0.18F));
      offer_tooltip({gutter.left, row.top, gutter.right, row.bottom}, mark->message);
    }
    if (is_marked && mark->column != 0) {
      const auto [left, width] = extent_of_word(line, mark->column - 1, Face::mono);
      const Box underline = Box::at({origin.x + left, row.bottom - stroke(2)}, {width, stroke(2)});
      fill(underline.within(page), paint().red);
    }
    draw_text({gutter.left, row.top, gutter.right - em(0.4F), row.bottom},
              std::to_string(index + 1),
              {is_marked ? paint().red : faded(paint().faint, 0.7F), Face::mono, Align::right});
    if (!line.empty())
      name_shape(Box::at({origin.x, top}, {text_width(line, Face::mono), height}).within(page),
                 line);
  }
}

void TextEditor::draw_completions(const Box& page, Point origin) {
  constexpr std::size_t max_rows = 8;
  const std::size_t count = completions_.words.size();
  if (count == 0) return;
  const float line =
      as_float(std::ranges::count(std::string_view(buffer_).substr(0, cursor_), '\n'));
  const Point size{em(22), completion_height() * as_float(std::min(count, max_rows)) + em(0.5F)};
  Point corner =
      origin +
      Point{text_width(line_before_cursor().substr(0, completions_.begin), Face::mono) - em(0.65F),
            height_of(Face::mono) * (line + 1) + em(0.1F)};
  if (corner.y + size.y > page.bottom) corner.y -= size.y + height_of(Face::mono) + em(0.2F);
  const Box place = frame().next_shield = kept_on_screen(corner, size);
  const OnTop on_top;
  draw_floating(place);
  if (const auto clicked = draw_completion_rows(list_, place, completions_.words, chosen_))
    accept(*clicked);
}

}  // namespace fabscope::gui
