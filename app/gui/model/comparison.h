#pragma once

#include "app/gui/model/document.h"
#include "replay/compare/diff.h"

namespace fabscope::gui {

/// Where two documents first differ.
struct Comparison {
  bool ignores_time = false;
  bool in_step = true;  ///< Moving in one document moves the other to the same event.
  bool is_known = false;
  Seq divergence = Seq::none;  ///< None unless they have been seen to differ.
  std::vector<TraceDiff::Change> changes;
  Seq last_alike = Seq::none;
  bool are_whole = false;  ///< Only then are traces that do not diverge the same.
  std::array<std::uint64_t, 2> generations{};

  [[nodiscard]] bool are_same() const { return is_known && divergence == Seq::none && are_whole; }
  /// Forgets a result that is about a run which has since been replaced.
  void keep_up_with(const Document& first, const Document& second);

  /// Starts a job of `first` that finds out, and moves both there. It borrows all three.
  void search(Document& first, Document& second);
};

}  // namespace fabscope::gui
