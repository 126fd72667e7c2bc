#include "core/transports/roce/lost_responses.h"

#include <fmt/core.h>

#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void LostResponses::on_gap(Psn first, Psn end, const Evidence& evidence) {
  if (party_.at_tap) {
    report(first, evidence, "or overtaken: a later one arrives first");
    return;
  }
  if (gaps_.size() == capacity) gaps_.pop_front();
  gaps_.push_back({first, end, evidence});
}

const LostResponses::Gap* LostResponses::find(Psn psn) const {
  const auto gap = std::ranges::find_if(
      gaps_, [&](const Gap& it) { return psn - it.first >= 0 && psn - it.end < 0; });
  return gap == gaps_.end() ? nullptr : &*gap;
}

bool LostResponses::is_in_gap(Psn psn) const { return find(psn) != nullptr; }

void LostResponses::on_retry(const Sighting& request, bool was_seen) {
  const Psn psn = request.packet.psn;
  if (const Gap* gap = find(psn))
    report(psn, gap->evidence, "before the capture point");
  else
    report(psn, request.evidence,
           was_seen ? "after the capture point" : "at the end of a READ: it is asked for again");
}

void LostResponses::report(Psn psn, const Evidence& evidence, std::string_view how) {
  if (std::exchange(reported_, psn) == psn) return;
  party_.report(judge_, rule::lost_response, evidence, party_.network,
                fmt::format("the response with PSN {} was lost {}", psn.value(), how));
}

}  // namespace fabscope::roce
