#include "app/gui/panes/hex_view.h"

#include <bit>

namespace fabscope::gui {
namespace {

float byte_width() { return text_width("00", Face::mono) + em(0.35F); }

float letter_width() { return text_width(std::string(64, '0'), Face::mono) / 64; }

std::size_t bytes_in_row(float width) {
  return std::bit_floor(std::clamp<std::size_t>(
      as_count((width - em(3.7F)) / (byte_width() + letter_width())), 4, 32));
}

}  // namespace

float HexView::wanted_height(ByteView bytes, float width) {
  return line_height(Face::mono) *
         as_float((bytes.size() + bytes_in_row(width) - 1) / bytes_in_row(width));
}

std::optional<std::size_t> HexView::draw(const Box& box, ByteView bytes, const Field* marked) {
  const std::size_t count = bytes_in_row(box.width());
  if (marked != nullptr) rows_.reveal(marked->offset / count, marked->offset);
  std::optional<std::size_t> clicked;
  rows_.draw("bytes", box, (bytes.size() + count - 1) / count, line_height(Face::mono),
             [&](std::uint64_t index, Box row) {
               draw_text(row.cut_left(em(2.4F)), fmt::format("{:04x}", index * count),
                         {paint().faint, Face::mono});
               const Box letters = Box::at(
                   {row.left + std::round(byte_width()) * as_float(count) + em(0.5F), row.top},
                   {letter_width() * as_float(count), row.height()});
               std::string text;
               for (std::size_t offset = index * count;
                    offset < std::min(bytes.size(), (index + 1) * count); ++offset) {
                 const Box letter = letters.column(text.size(), count);
                 const bool is_letter = bytes[offset] >= ' ' && bytes[offset] <= '~';
                 text += is_letter ? static_cast<char>(bytes[offset]) : '.';
                 const Box cell = row.cut_left(byte_width());
                 const bool is_marked = marked != nullptr && offset - marked->offset < marked->size;
                 for (const Box& place : {cell, letter}) {
                   if (is_marked) fill(place, tint(paint().blue, 0.4F));
                   if (is_clicked(place)) clicked = offset;
                 }
                 draw_text(cell, fmt::format("{:02x}", bytes[offset]),
                           {bytes[offset] == 0 && !is_marked ? paint().faint : paint().text,
                            Face::mono, Align::centre});
               }
               draw_text({letters.left, row.top, row.right, row.bottom}, text,
                         {paint().faint, Face::mono});
             });
  return clicked;
}

}  // namespace fabscope::gui
