#include "app/gui/model/comparison.h"

namespace fabscope::gui {

void Comparison::keep_up_with(const Document& first, const Document& second) {
  if (generations == std::array{first.generation(), second.generation()}) return;
  is_known = false;
  divergence = Seq::none;
  changes.clear();
}

void Comparison::search(Document& first, Document& second) {
  is_known = false;
  divergence = Seq::none;
  changes.clear();
  generations = {first.generation(), second.generation()};
  const auto conclude = [this, &first, &second](Seq seq) {
    is_known = true;
    const auto ends = [seq](const Document& side) { return seq > side.source().last(); };
    // A trace that ends for want of the rest of its file has not been seen to differ.
    const auto breaks_off = [&](const Document& side) { return ends(side) && !side.is_whole(); };
    const bool differs =
        !(ends(first) && ends(second)) && !breaks_off(first) && !breaks_off(second);
    divergence = differs ? seq : Seq::none;
    last_alike = seq - 1;
    are_whole = first.is_whole() && second.is_whole();
    for (Document* side : {&first, &second}) side->move_to(std::min(seq, side->source().last()));
    if (first.cursor() == seq && second.cursor() == seq)
      changes =
          changes_between({&first.event(), &second.event()}, {&first.state(), &second.state()},
                          first.registry.layouts(), ignores_time);
  };
  first.start(
      {{"Comparing"}, [this, &first, &second, conclude, at = Seq{1}](Progress& progress) mutable {
         for (Document* side : {&first, &second}) {
           constexpr std::uint64_t stride = 4096;
           if (at <= side->source().last() || !side->can_grow()) continue;
           side->live()->advance_towards(at + stride);
           side->catch_up();
           return true;
         }
         const auto ours = first.source().events_from(at);
         const auto theirs = second.source().events_from(at);
         const std::size_t count = std::min(ours.size(), theirs.size());
         std::size_t index = 0;
         while (index < count && are_alike(ours[index], theirs[index], ignores_time)) ++index;
         at = at + index;
         progress.reach(raw(at), raw(first.source().last()));
         if (count != 0 && index == count) return true;
         conclude(at);
         return false;
       }});
}

}  // namespace fabscope::gui
