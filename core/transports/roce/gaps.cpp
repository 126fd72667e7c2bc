#include "core/transports/roce/gaps.h"

#include <fmt/core.h>

#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void Gaps::open(Psn first, Psn end, const Evidence& evidence) {
  if (gaps_.size() == capacity) settle_oldest(false);
  gaps_.push_back({first, end, evidence});
}

void Gaps::fill(Psn psn) {
  for (Gap& gap : gaps_)
    if (psn - gap.first >= 0 && psn - gap.end < 0) gap.filled = true;
}

bool Gaps::on_nak(Psn psn) {
  const auto gap = std::ranges::find_if(
      gaps_, [&](const Gap& it) { return psn - it.first >= 0 && psn - it.end < 0; });
  if (gap == gaps_.end()) return false;
  // If the packet came late instead, the resend that follows decides.
  if (gap->filled) return true;
  report_loss(*gap);
  gaps_.erase(gap);
  return true;
}

void Gaps::on_resend(Psn psn) {
  const auto gap =
      std::ranges::find_if(gaps_, [&](const Gap& it) { return it.filled && psn - it.first >= 0; });
  if (gap == gaps_.end()) return;
  report_loss(*gap);
  gaps_.erase(gap);
}

void Gaps::on_acknowledged(Psn end) {
  // A gap that was filled needs the packet after it acknowledged too, or that may yet be resent.
  while (!gaps_.empty() && end - gaps_.front().end >= (gaps_.front().filled ? 1 : 0))
    settle_oldest(true);
}

void Gaps::close() {
  while (!gaps_.empty()) settle_oldest(false);
}

void Gaps::report_loss(const Gap& gap) const {
  party_.report(
      judge_, rule::loss, gap.evidence, party_.network,
      fmt::format("{} lost before the capture point", psn_range_text(gap.first, gap.end)));
}

void Gaps::settle_oldest(bool acknowledged) {
  const Gap gap = gaps_.front();
  gaps_.pop_front();
  const std::string range = psn_range_text(gap.first, gap.end);
  if (gap.filled)
    party_.report(judge_, rule::reorder, gap.evidence, party_.network,
                  fmt::format("{} overtaken by later packets", range));
  else
    party_.report(judge_, rule::capture_drop, gap.evidence, party_.network,
                  fmt::format("gap in the capture: {} missing, {}", range,
                              acknowledged ? "but acknowledged and never resent"
                                           : "with no resend or answer to tell why"));
}

}  // namespace fabscope::roce
