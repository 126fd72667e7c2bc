#include "app/gui/model/shown/finding_trail.h"

namespace fabscope::gui {

void FindingTrail::follow(const Document& document) {
  const Seq before = std::exchange(cursor_, document.cursor());
  const bool is_same_run =
      std::exchange(generation_, document.generation()) == document.generation();
  if (!document.findings_here().empty()) {
    finding_ = document.findings_here().front();
    objects_.assign(document.involved().begin(), document.involved().end());
    for (const ObjectId id : document.involved())
      if (const auto* pair = document.state().find<QueuePairState>(id))
        objects_.push_back(pair->peer);
    return;
  }
  if (!finding_) return;
  const bool is_step = cursor_ <= before + 1 && cursor_ + 1 >= before && before != finding_->seq;
  const bool stays = is_same_run && cursor_ < finding_->seq &&
                     (is_step || std::ranges::count(objects_, document.event().object) != 0 ||
                      is_cause(document.source(), cursor_));
  if (!stays) leave();
}

bool FindingTrail::is_cause(Source& source, Seq seq) const {
  Seq cause = finding_ ? finding_->seq : Seq::none;
  for (std::size_t count = 0; cause > seq && count < max_cause_count; ++count) {
    const EventPtr event = source.event_at(cause);
    cause = event ? event->cause : Seq::none;
  }
  return cause == seq;
}

}  // namespace fabscope::gui
