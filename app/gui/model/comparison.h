#pragma once

#include "app/gui/model/document.h"
#include "replay/compare/diff.h"

namespace fabscope::gui {

/// Where two documents differ. The first difference is searched for at once, and others on demand.
class Comparison {
 public:
  bool ignores_time = false;
  bool in_step = true;  ///< Moving in one document moves the other to the same event.
  bool is_known = false;
  Seq divergence = Seq::none;  ///< None unless they have been seen to differ.
  Seq last_alike = Seq::none;

  [[nodiscard]] bool are_same() const { return is_known && divergence == Seq::none && are_whole_; }
  /// Those found so far.
  [[nodiscard]] std::span<const Difference> differences() const { return differences_; }
  /// The one that was gone to last, and how its first events differ.
  [[nodiscard]] std::size_t shown() const { return shown_; }
  [[nodiscard]] std::span<const TraceDiff::Change> changes() const { return changes_; }
  /// The other side's event at the same place, as far as the differences are known.
  [[nodiscard]] Seq counterpart(std::size_t side, Seq seq) const;

  /// Forgets a result that is about a run which has since been replaced.
  void keep_up_with(const Document& first, const Document& second);
  /// Starts a job of `first` that finds the first difference, and moves both there. It borrows all
  /// three.
  void search(Document& first, Document& second);
  /// The same for the next or the previous one, from the current event of that side.
  void step(Document& first, Document& second, std::size_t side, bool forwards);

 private:
  using Sides = std::array<Document*, 2>;

  void forget();
  /// Compares for a few milliseconds. Returns false at the end of either.
  bool find_more(const Sides& sides, Progress& progress);
  void show(const Sides& sides, std::size_t index);

  std::optional<DifferenceFinder> finder_;
  std::vector<Difference> differences_;
  std::size_t shown_ = 0;
  std::vector<TraceDiff::Change> changes_;
  bool are_whole_ = false;  ///< Only then are traces that do not diverge the same.
  std::array<std::uint64_t, 2> generations_{};
};

}  // namespace fabscope::gui
