#pragma once

#include "app/gui/model/document.h"
#include "replay/diff.h"

namespace fabscope::gui {

/// Where two documents first differ.
struct Comparison {
  bool ignores_time = false;
  bool in_step = true;  ///< Moving in one document moves the other to the same event.
  bool is_known = false;
  Seq divergence = Seq::none;  ///< None if they are the same.
  std::vector<TraceDiff::Change> changes;

  /// Starts a chore of `first` that finds out, and moves both there. It borrows all three.
  void search(Document& first, Document& second);
};

}  // namespace fabscope::gui
