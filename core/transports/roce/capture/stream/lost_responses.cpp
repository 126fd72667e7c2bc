#include "core/transports/roce/capture/stream/lost_responses.h"

#include "core/transports/roce/capture/stream/gaps.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void LostResponses::on_gap(Psn first, Psn end, const ObservedPacket& seen, Time asked) {
  if (gaps_.size() == capacity) {
    report_unasked(gaps_.front());
    gaps_.erase(gaps_.begin());
  }
  gaps_.push_back({first, end, seen.evidence, seen.packet.ip_id, asked, seen.time});
}

void LostResponses::on_late(const ObservedPacket& seen) {
  const Psn psn = seen.packet.psn;
  for (Gap& gap : gaps_) {
    gap.explained = gap.explained || psn.is_within(gap.first, gap.end);
    if (psn != gap.first) continue;
    const bool unasked = !retried_ || psn - *retried_ > 0;
    gap.overtaken = gap.overtaken || unasked || id_precedes(seen.packet.ip_id, gap.ip_id);
  }
}

const LostResponses::Gap* LostResponses::find(Psn psn) const {
  const auto gap =
      std::ranges::find_if(gaps_, [&](const Gap& it) { return psn.is_within(it.first, it.end); });
  return gap == gaps_.end() ? nullptr : &*gap;
}

/// Damaged packets have their own finding.
bool LostResponses::was_damaged(Psn first, Psn end, Time since) const {
  const Path& path = endpoint_.path;
  return context_.was_damaged({.local = path.remote, .remote = path.local, .remote_qpn = path.qpn},
                              first, end, since);
}

std::optional<Psn> LostResponses::unasked_since(Time time) const {
  const auto gap = std::ranges::find_if(
      gaps_, [&](const Gap& it) { return !it.explained && it.revealed >= time; });
  return gap == gaps_.end() ? std::nullopt : std::optional(gap->first);
}

void LostResponses::on_retry(Psn psn, const Evidence& evidence, Time asked, bool was_seen,
                             const Transits* transits) {
  for (Gap& gap : gaps_) gap.explained = gap.explained || psn - gap.end < 0;
  if (std::exchange(retried_, psn) == psn) return;
  report();
  if (was_damaged(psn, psn + 1, asked)) return;
  if (const Gap* gap = find(psn))
    unreported_ = std::make_unique<Loss>(psn, gap->evidence, "before the capture point");
  else
    unreported_ = std::make_unique<Loss>(
        psn, evidence,
        was_seen ? "after the capture point" : "within a READ: the rest is asked for again");
  if (transits != nullptr)
    unreported_->how = transits->response_place(psn, was_seen && !is_missing(psn));
  extend(unreported_->evidence, evidence);
}

void LostResponses::remark(std::string text) {
  if (unreported_ && unreported_->remark.empty()) unreported_->remark = std::move(text);
}

void LostResponses::report_unasked(const Gap& gap) const {
  if (gap.explained || was_damaged(gap.first, gap.end, gap.asked)) return;
  const std::string range = psn_range_text(gap.first, gap.end);
  if (context_.lossless)
    endpoint_.report(rule::read_loss, gap.evidence, endpoint_.network,
                     "the response for {} was lost before the capture point or never "
                     "sent, and is not asked for again",
                     range);
  else
    endpoint_.report(
        rule::capture_drop, gap.evidence, endpoint_.network,
        "gap in the capture: the response for {} is missing, but is not asked for again", range);
}

void LostResponses::close(bool has_failed) {
  report();
  if (has_failed) return;
  for (const Gap& gap : gaps_) report_unasked(gap);
}

void LostResponses::report() {
  const std::unique_ptr<Loss> loss = std::exchange(unreported_, nullptr);
  if (!loss) return;
  const Gap* gap = find(loss->psn);
  const bool overtaken = gap != nullptr && gap->overtaken;
  endpoint_.report(overtaken ? rule::reorder : rule::read_loss, loss->evidence, endpoint_.network,
                   "the response with PSN {} was {}{}", loss->psn.value(),
                   overtaken ? "overtaken by later ones" : fmt::format("lost {}", loss->how),
                   loss->remark);
}

}  // namespace fabscope::roce
