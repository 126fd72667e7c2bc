#include "app/gui/panes/field_tree.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

constexpr float field_row = 1.25F;

void draw_field_row(const PaneContext& context, const Box& row, const Field& field,
                    bool is_marked) {
  if (!is_visible(row)) return;
  draw_choice(row, is_marked);
  Box rest = row.inset(em(0.3F), 0);
  const std::string value = labelled_text(field);
  const float spare = rest.width() - text_width(value, Face::mono) - em(0.5F);
  draw_text(rest.cut_left(
                std::max(rest.width() * 0.36F, std::min(spare, text_width(field.name) + em(0.4F)))),
            field.name, {paint().faint});
  if (field.format == Format::object) {
    draw_text(rest, fit_path(value, rest.width()), {paint().blue});
    offer_tooltip(rest, value);
    if (is_clicked(row)) context.link_object(row, static_cast<ObjectId>(field.number));
  } else {
    draw_text(rest, value, {.face = Face::mono});
  }
}

/// From where to where, if the header says that, or else its values.
std::string summary_of(const FieldGroup& group) {
  const auto value_named = [&](std::string_view part) {
    const auto found = std::ranges::find_if(group.fields, [&](const Field* it) {
      return it->name.substr(group.header.size() + 1).starts_with(part);
    });
    return found == group.fields.end() ? "" : value_text(**found);
  };
  const std::string source = value_named("src");
  const std::string destination = value_named("dst");
  if (!source.empty() && !destination.empty()) return source + " → " + destination;
  std::vector<std::string> parts;
  parts.reserve(group.fields.size());
  for (const Field* field : group.fields)
    parts.push_back(
        fmt::format("{} {}", field->name.substr(group.header.size() + 1), value_text(*field)));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

void draw_named_value(const PaneContext& context, Scroll& scroll, const Field& field,
                      bool can_filter) {
  const Box row = scroll.next(em(field_row));
  draw_field_row(context, row, field, false);
  if (can_filter) context.link_field(row, field);
}

void FieldTree::draw(const PaneContext& context, Scroll& scroll, const Event& event,
                     const Fields& fields) {
  constexpr std::size_t few = 12;
  const Layout* layout = find_layout(context.document.registry.layouts(), event.layout);
  const std::vector<std::string_view> headline =
      split(layout == nullptr ? "" : layout->headline, ' ');
  const auto is_telling = [&](const Field* it) {
    return std::ranges::count(headline, it->name) != 0 || is_timing_field(it->name) ||
           event.value(it->name);
  };
  const std::vector<FieldGroup> groups = group_by_header(fields);
  for (const FieldGroup& group : groups) {
    const auto decided = opened_.find(group.header);
    const bool is_open = decided == opened_.end() ? fields.size() <= few : decided->second;
    // One that has nothing to fold needs no row of its own.
    const bool is_flat = group.header.empty() || std::ranges::all_of(group.fields, is_telling);
    const auto is_shown = [&](const Field* it) {
      return is_flat || is_open || is_telling(it) || it->name == marked_;
    };
    if (!is_flat)
      draw_header(scroll, group, is_open,
                  static_cast<std::size_t>(std::ranges::count_if(group.fields, is_shown)));
    for (const Field* field : group.fields)
      if (is_shown(field)) draw_field(context, scroll, *field, is_flat ? 0 : em(0.9F));
  }
}

void FieldTree::draw_header(Scroll& scroll, const FieldGroup& group, bool is_open,
                            std::size_t shown_count) {
  const Box row = scroll.next(em(field_row));
  if (!is_visible(row)) return;
  if (draw_choice(row, false)) opened_[std::string(group.header)] = !is_open;
  Box rest = row.inset(em(0.3F), 0);
  const std::size_t folded_count = group.fields.size() - shown_count;
  draw_fold_arrow(rest.cut_left(em(0.9F)), folded_count == 0);
  put_text(rest, group.header, {.face = Face::bold});
  if (folded_count != 0)
    draw_text(rest, shown_count == 0 ? summary_of(group) : fmt::format("{} more", folded_count),
              caption_ink());
}

void FieldTree::draw_field(const PaneContext& context, Scroll& scroll, const Field& field,
                           float indent) {
  const bool is_marked = field.name == marked_;
  Box row = scroll.next(em(field_row));
  row.cut_left(indent);
  draw_field_row(context, row, field, is_marked);
  context.link_field(row, field);
  if (is_clicked(row) && field.size != 0) marked_ = is_marked ? "" : field.name;
  if (is_marked && std::exchange(reveals_marked_, false)) scroll.reveal(row, byte_click_count_);
}

const Field* FieldTree::marked(const Fields& fields) const {
  const auto found = std::ranges::find(fields, marked_, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

void FieldTree::mark_byte(const Fields& fields, std::size_t offset) {
  marked_.clear();
  for (const FieldGroup& group : group_by_header(fields))
    for (const Field* field : group.fields)
      if (marked_.empty() && offset - field->offset < field->size) marked_ = field->name;
  reveals_marked_ = true;
  ++byte_click_count_;
}

}  // namespace fabscope::gui
