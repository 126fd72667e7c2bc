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

#define FABSCOPE_VIEW(name, ...) std::unique_ptr<View> make_##name##_view();
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW

}  // namespace fabscope::gui
