#include "app/host/driver/events.h"

namespace fabscope::driver {
namespace {

constexpr BitField line_field = text_field("driver.at", 0, 0, BitField::Text::none);
constexpr BitField stack_field = text_field("driver.stack", 0, 0, BitField::Text::none);
constexpr BitField remark_field = text_field("driver.text", 0, 0, BitField::Text::none);
constexpr std::array note_fields{line_field, stack_field, remark_field};

std::string_view decode_note(ByteView bytes, Fields& fields) {
  const Note note = Note::of(bytes);
  const auto add = [&](const BitField& field, std::string_view text) {
    if (!text.empty()) fields.push_back({field.name, Format::text, 0, std::string(text)});
  };
  add(remark_field, note.remark);
  add(line_field, note.line());
  add(stack_field, note.stack);
  return {};
}

}  // namespace

Note Note::of(ByteView bytes) {
  const std::string_view text = as_text(bytes);
  const std::size_t end = text.find('\n');
  return {text.substr(0, end), end == std::string_view::npos ? "" : text.substr(end + 1)};
}

std::string_view Note::line() const {
  const std::string_view frame = stack.substr(0, stack.find(frame_separator));
  const std::size_t open = frame.find('(');
  return open == std::string_view::npos ? "" : frame.substr(open + 1, frame.size() - open - 2);
}

Layout note_layout() {
  return {Note::layout, "Where in a driver's source an event comes from", decode_note,
          single_header<note_fields>, "driver.text driver.at"};
}

}  // namespace fabscope::driver
