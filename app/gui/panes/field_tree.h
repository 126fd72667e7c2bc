#pragma once

#include "app/gui/model/shown/event_fields.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// A field on a row of its own. Only one that `can_filter` has a menu.
void draw_named_value(const PaneContext& context, Scroll& scroll, const Field& field,
                      bool can_filter = true);

/// An event's fields under their headers. A header that is folded still shows its telling fields.
class FieldTree {
 public:
  void draw(const PaneContext& context, Scroll& scroll, const Event& event, const Fields& fields);

  /// The one whose bytes are to be marked, or null.
  [[nodiscard]] const Field* marked(const Fields& fields) const;
  /// Marks the field that has this byte, and brings it into sight.
  void mark_byte(const Fields& fields, std::size_t offset);

 private:
  void draw_field(const PaneContext& context, Scroll& scroll, const Field& field, float indent);
  void draw_header(Scroll& scroll, const FieldGroup& group, bool is_open, std::size_t shown_count);

  std::map<std::string, bool, std::less<>> opened_;  ///< Where the user has decided.
  std::string marked_;
  std::uint64_t byte_click_count_ = 0;
  bool reveals_marked_ = false;
};

}  // namespace fabscope::gui
