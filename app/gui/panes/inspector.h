#pragma once

#include "app/gui/model/shown/finding_trail.h"
#include "app/gui/panes/field_tree.h"
#include "app/gui/panes/hex_view.h"

namespace fabscope::gui {

/// The current event in full: its findings explained, its causes, its fields and its bytes.
class Inspector {
 public:
  void draw(const PaneContext& context, Box box, const FindingTrail& trail);

 private:
  void draw_causes(const PaneContext& context, Scroll& scroll, const Event& event);
  void draw_bytes(const PaneContext& context, Box& box, const Event& event, const Fields& fields);

  std::uint64_t moment_ = 0;
  Seq explained_ = Seq::none;  ///< The event whose causes are listed.
  std::size_t cause_count_ = 0;
  FieldTree fields_;
  HexView hex_;
};

}  // namespace fabscope::gui
