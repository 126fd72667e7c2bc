#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// One drawing of the state at the current event.
class View : public Immovable {
 public:
  virtual void draw(const PaneContext& context, Box box) = 0;
  /// Whether it has anything to show around the current event.
  [[nodiscard]] virtual bool suits(const Document& document) const = 0;
  /// How much of its box it had use for when it was last drawn. The list of events gets the rest.
  [[nodiscard]] float wanted_height() const { return wanted_height_; }

 protected:
  void want_height(float height) { wanted_height_ = height; }

 private:
  float wanted_height_ = FLT_MAX;
};

#define FABSCOPE_VIEW(name, ...) std::unique_ptr<View> make_##name##_view();
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW

}  // namespace fabscope::gui
