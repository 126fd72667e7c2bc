#include "app/gui/model/comparison.h"

namespace fabscope::gui {

void Comparison::forget() {
  is_known = false;
  divergence = Seq::none;
  finder_.reset();
  differences_.clear();
  changes_.clear();
  shown_ = 0;
}

void Comparison::keep_up_with(const Document& first, const Document& second) {
  if (generations_ != std::array{first.generation(), second.generation()}) forget();
}

Seq Comparison::counterpart(std::size_t side, Seq seq) const {
  const auto after = std::ranges::upper_bound(
      differences_, seq, {}, [side](const Difference& it) { return it.sides[side].first; });
  if (after == differences_.begin()) return seq;
  const Difference::Stretch& ours = after[-1].sides[side];
  const Difference::Stretch& theirs = after[-1].sides[1 - side];
  if (seq >= ours.end)
    return theirs.end == never ? theirs.first : theirs.end + (raw(seq) - raw(ours.end));
  return theirs.first +
         std::min(raw(seq) - raw(ours.first), std::max<std::uint64_t>(theirs.count(), 1) - 1);
}

bool Comparison::find_more(const Sides& sides, Progress& progress) {
  constexpr std::uint64_t stride = 4096;
  if (!finder_ || finder_->has_ended()) return false;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    // The end of what a live run has done so far must not be taken for its end.
    const Seq needed = finder_->places()[side] + stride + 2 * DifferenceFinder::reach;
    if (!sides[side]->can_grow() || sides[side]->source().last() >= needed) continue;
    sides[side]->live()->advance_towards(needed);
    sides[side]->catch_up();
    return true;
  }
  const std::optional<Difference> found = finder_->next(stride);
  progress.reach(raw(finder_->places()[0]), raw(sides[0]->source().last()));
  // A trace that ends for want of the rest of its file has not been seen to differ.
  const auto breaks_off = [&](std::size_t side) {
    return finder_->places()[side] > sides[side]->source().last() && !sides[side]->is_whole();
  };
  if (found && !(finder_->has_ended() && (breaks_off(0) || breaks_off(1))))
    differences_.push_back(*found);
  return true;
}

void Comparison::show(const Sides& sides, std::size_t index) {
  shown_ = index;
  changes_.clear();
  const Difference& difference = differences_[index];
  bool has_both = true;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const Difference::Stretch& stretch = difference.sides[side];
    sides[side]->move_to(std::min(stretch.first, sides[side]->source().last()));
    has_both =
        has_both && sides[side]->cursor() == stretch.first && (index == 0 || stretch.count() != 0);
  }
  if (!has_both) return;
  changes_ = changes_between({&sides[0]->event(), &sides[1]->event()},
                             {&sides[0]->state(), &sides[1]->state()}, sides[0]->registry.layouts(),
                             ignores_time);
  // These have mostly shifted with an earlier difference.
  for (const std::string_view shifted : {"cause", "frame", "line", "time"})
    if (index != 0 && changes_.size() > 1)
      std::erase_if(changes_, [&](const TraceDiff::Change& it) { return it.name == shifted; });
}

void Comparison::search(Document& first, Document& second) {
  const Sides sides{&first, &second};
  first.start({{"Comparing"}, [this, sides](Progress& progress) {
                 if (differences_.empty() && find_more(sides, progress)) return true;
                 if (!finder_) return false;
                 is_known = true;
                 are_whole_ = sides[0]->is_whole() && sides[1]->is_whole();
                 if (differences_.empty()) {
                   last_alike = finder_->places()[0] - 1;
                   for (Document* side : sides)
                     side->move_to(std::min(last_alike + 1, side->source().last()));
                 } else {
                   divergence = differences_[0].sides[0].first;
                   show(sides, 0);
                 }
                 return false;
               }});
  forget();
  generations_ = {first.generation(), second.generation()};
  const auto reader_of = [](Document& side) {
    return [&side](Seq seq) { return side.source().batch_at(seq); };
  };
  finder_.emplace(std::array<DifferenceFinder::Reader, 2>{reader_of(first), reader_of(second)},
                  ignores_time);
}

void Comparison::step(Document& first, Document& second, std::size_t side, bool forwards) {
  if (!is_known) {
    search(first, second);
    return;
  }
  const Sides sides{&first, &second};
  const auto piece = [this, sides, side, forwards](Progress& progress) {
    Document& own = *sides[side];
    // One that lies past the end of this side is shown at its last event.
    const auto place_of = [&](const Difference& it) {
      return std::min(it.sides[side].first, own.source().last());
    };
    const auto here = std::ranges::equal_range(differences_, own.cursor(), {}, place_of);
    const auto after = static_cast<std::size_t>(here.end() - differences_.begin());
    const std::size_t before = after - here.size();
    if (after == differences_.size() && (forwards || here.empty()) && find_more(sides, progress))
      return true;
    const bool is_at_shown = shown_ >= before && shown_ < after;
    const std::size_t onwards = is_at_shown ? shown_ + 1 : after;
    const std::size_t wanted = forwards ? onwards : (is_at_shown ? shown_ : before) - 1;
    if (wanted < differences_.size())
      show(sides, wanted);
    else
      own.remark = forwards ? "There is no later difference" : "There is no earlier difference";
    return false;
  };
  first.start({{"Comparing"}, piece, true});
}

}  // namespace fabscope::gui
