#include "core/transports/roce/capture/stream/gaps.h"

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void Gaps::open(Psn first, Psn end, const ObservedPacket& seen, Time since) {
  const bool by_response = seen.packet.info.is_response();
  // Each response to a READ that was missed reveals one more PSN of the same gap.
  if (Gap* last = gaps_.empty() ? nullptr : &gaps_.back();
      last != nullptr && by_response && last->by_response && last->end == first && !last->filled &&
      !last->asked_for) {
    last->end = end;
    extend(last->evidence, seen.evidence);
    return;
  }
  if (gaps_.size() >= capacity) settle_oldest(false);
  gaps_.push_back({first, end, seen.evidence, since, by_response ? std::nullopt : seen.packet.ip_id,
                   by_response});
}

void Gaps::uncover(Psn first, Psn end, const Evidence& evidence, Time since,
                   std::optional<std::uint16_t> ip_id) {
  if (gaps_.size() >= capacity) settle_oldest(false);

  gaps_.insert(std::ranges::find_if(gaps_, [&](const Gap& it) { return it.first - first > 0; }),
               {first, end, evidence, since, ip_id});
}

void Gaps::open_before_start(Psn psn, const Evidence& evidence,
                             std::optional<std::uint16_t> ip_id) {
  gaps_.insert(gaps_.begin(), {.first = psn,
                               .end = psn + 1,
                               .evidence = evidence,
                               .since = -max_time,
                               .ip_id = ip_id,
                               .before_start = true});
}

void Gaps::fill(const ObservedPacket& seen) {
  const auto gap =
      std::ranges::find_if(gaps_, [&](const Gap& it) { return it.holds(seen.packet.psn); });
  if (gap != gaps_.end() && !std::exchange(gap->filled, true))
    gap->filler_is_older = id_precedes(seen.packet.ip_id, gap->ip_id);
}

bool Gaps::takes_late_original(const ObservedPacket& seen) {
  for (std::vector<Gap>* gaps : {&gaps_, &lost_})
    for (Gap& gap : *gaps)
      if (gap.holds(seen.packet.psn) && gap.filled && !gap.filler_is_older &&
          id_precedes(seen.packet.ip_id, gap.ip_id)) {
        gap.original_came = true;
        return true;
      }
  return false;
}

void Gaps::hold_as_lost(const Gap& gap) {
  constexpr std::size_t held_count = 4;
  // What explains a loss is forgotten in time, and so is asked for now.
  if (context_.was_damaged(endpoint_.path, gap.first, gap.end, gap.since)) return;
  lost_.push_back(gap);
  if (lost_.size() <= held_count) return;
  report(lost_.front(), Verdict::lost);
  lost_.erase(lost_.begin());
}

bool Gaps::on_nak(Psn psn) {
  const auto gap = std::ranges::find_if(gaps_, [&](const Gap& it) { return it.holds(psn); });
  if (gap == gaps_.end()) return false;
  // The responder has those before it.
  if (psn != gap->first && !gap->filled) {
    Gap received = *gap;
    received.end = gap->first = psn;
    report(received, Verdict::acknowledged);
  }
  // A NAK that crosses the late packet on the way says nothing new.
  gap->asked_for = gap->asked_for || !gap->filled;
  return true;
}

void Gaps::on_resent(Psn first, const ObservedPacket& seen) {
  std::erase_if(gaps_, [&](const Gap& gap) {
    if (!gap.filled || gap.end - first <= 0 || gap.end - seen.packet.psn > 0) return false;
    const bool late = gap.filler_is_older && id_precedes(gap.ip_id, seen.packet.ip_id);
    if (late)
      report(gap, Verdict::overtaken);
    else
      hold_as_lost(gap);
    return true;
  });
}

void Gaps::on_filler_resent(Psn psn) {
  std::erase_if(gaps_, [&](const Gap& gap) {
    if (!gap.filled || !gap.holds(psn) || gap.by_response) return false;
    report(gap, Verdict::overtaken);
    return true;
  });
}

void Gaps::settle_passed(Psn acknowledged, Psn sent) {
  // The packet after a gap may yet be resent, and a request may be captured after its own ACK.
  while (!gaps_.empty() && acknowledged - gaps_.front().end > 0 && sent - gaps_.front().end >= 0)
    settle_oldest(true);
}

std::optional<Psn> Gaps::withdraw_before_start(Psn acknowledged) {
  const auto gap = std::ranges::find_if(gaps_, &Gap::before_start);
  if (gap == gaps_.end() || gap->filled || acknowledged != gap->first) return std::nullopt;
  gaps_.erase(gap);
  return acknowledged;
}

void Gaps::close(Psn acknowledged) {
  while (!gaps_.empty()) settle_oldest(acknowledged - gaps_.front().end >= 0);
  for (const Gap& gap : std::exchange(lost_, {})) report(gap, Verdict::lost);
}

void Gaps::settle_oldest(bool acknowledged) {
  const Gap gap = gaps_.front();
  gaps_.erase(gaps_.begin());
  if (gap.asked_for)
    hold_as_lost(gap);
  else if (!gap.filled)
    report(gap, acknowledged ? Verdict::acknowledged : Verdict::unknown);
  else if (!gap.by_response)
    report(gap, Verdict::overtaken);
}

void Gaps::report_loss(Psn first, Psn end, const Evidence& evidence, std::string_view how) const {
  endpoint_.report(rule::loss, evidence, endpoint_.network, "{} lost {}{}",
                   psn_range_text(first, end), how,
                   ecn_is_off ? "; ECN is off for this traffic" : "");
}

void Gaps::report(const Gap& gap, Verdict verdict) {
  const auto say = [&](const Rule& rule, ObjectId blame, const std::string& message) {
    endpoint_.report(rule, gap.evidence, blame, message);
  };
  const std::string range = psn_range_text(gap.first, gap.end);
  if (verdict == Verdict::overtaken || gap.original_came) {
    say(rule::reorder, endpoint_.network, fmt::format("{} overtaken by later packets", range));
    return;
  }
  // Damaged packets have their own finding.
  if (verdict != Verdict::lost &&
      context_.was_damaged(endpoint_.path, gap.first, gap.end, gap.since))
    return;
  // What an ACK covers did reach the responder, even if it is sent again.
  const bool missed = verdict != Verdict::lost || (gap.by_response && !gap.asked_for);
  if (missed && !context_.lossless) {
    capture_dropped_ = true;
    context_.misses_packets = context_.misses_packets || verdict != Verdict::unknown;
    say(rule::capture_drop, endpoint_.network,
        fmt::format("gap in the capture: {} missing, {}", range,
                    verdict == Verdict::unknown ? "with no resend or answer to tell why"
                                                : "but acknowledged"));
  } else if (gap.before_start) {
    report_loss(gap.first, gap.end, gap.evidence, "on its way: the responder asks for it again");
  } else if (!missed || verdict == Verdict::unknown) {
    report_loss(gap.first, gap.end, gap.evidence,
                missed ? "before the capture point, or never sent" : "before the capture point");
  } else if (gap.by_response) {
    say(rule::ack_unsent, endpoint_.peer,
        fmt::format("{} acknowledges {}, which had not been sent", endpoint_.path.remote.text(),
                    range));
  } else {
    say(rule::psn_skipped, endpoint_.device,
        fmt::format("{} never sends {}, and {} acknowledges past the gap",
                    endpoint_.path.local.text(), range, endpoint_.path.remote.text()));
  }
}

}  // namespace fabscope::roce
