#pragma once

#include "app/gui/kit/widgets.h"
#include "core/trace/layout.h"

namespace fabscope::gui {

/// Bytes in rows, as hex and as text, with one field's marked.
class HexView {
 public:
  [[nodiscard]] static float wanted_height(ByteView bytes, float width);
  /// Returns the offset of a byte that was clicked.
  std::optional<std::size_t> draw(const Box& box, ByteView bytes, const Field* marked);

 private:
  RowList rows_;
};

}  // namespace fabscope::gui
