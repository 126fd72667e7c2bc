#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// One drawing of the state at the current event.
class View : public Immovable {
 public:
  virtual void draw(const PaneContext& context, Box box) = 0;
  /// Whether it has anything to show around the current event.
  [[nodiscard]] virtual bool suits(const Document& document) const = 0;
};

std::unique_ptr<View> make_rings_view();
std::unique_ptr<View> make_queue_pairs_view();
std::unique_ptr<View> make_mappings_view();
std::unique_ptr<View> make_callbacks_view();
std::unique_ptr<View> make_sequence_view();
std::unique_ptr<View> make_psn_view();

}  // namespace fabscope::gui
