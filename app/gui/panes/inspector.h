#pragma once

#include "app/gui/pane_context.h"
#include "app/gui/panes/hex_view.h"

namespace fabscope::gui {

/// The current event in full: its findings explained, its causes, its fields and its bytes.
class Inspector {
 public:
  void draw(const PaneContext& context, Box box);

 private:
  void draw_causes(const PaneContext& context, Scroll& scroll, const Event& event);
  void draw_fields(const PaneContext& context, Scroll& scroll, const Fields& fields);
  void draw_bytes(const PaneContext& context, Box& box, const Event& event, const Fields& fields);

  std::uint64_t moment_ = 0;
  std::size_t cause_count_ = 0;
  std::string marked_field_;
  std::uint64_t byte_click_count_ = 0;
  bool reveals_field_ = false;
  HexView hex_;
};

}  // namespace fabscope::gui
