#include "core/transports/roce/capture/stream/gaps.h"

#include "core/base/text.h"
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
  gaps_.back().point = seen.point();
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

std::vector<Gaps::Gap>::iterator Gaps::split(std::vector<Gap>::iterator gap, Psn psn) {
  if (psn + 1 != gap->end) {
    gap = gaps_.insert(gap, Gap(*gap));
    gap->end = std::next(gap)->first = psn + 1;
  }
  if (psn == gap->first) return gap;
  gap = gaps_.insert(gap, Gap(*gap));
  gap->end = std::next(gap)->first = psn;
  return std::next(gap);
}

void Gaps::fill(const ObservedPacket& seen) {
  const Psn psn = seen.packet.psn;
  auto gap = std::ranges::find_if(gaps_, [&](const Gap& it) { return it.holds(psn); });
  if (gap == gaps_.end() || gap->filled) return;
  // Some of a gap may be late and the rest lost. How many PSNs a READ fills may not be known.
  if (!gap->asked_for && !gap->by_response && seen.packet.info.verb != Verb::read &&
      gaps_.size() < 2 * capacity)
    gap = split(gap, psn);
  // Only one capture point has missed it, and the order of two says nothing.
  if (!gap->asked_for && gap->point != ObjectId::none && gap->point != seen.point()) {
    gaps_.erase(gap);
    return;
  }
  gap->filled = true;
  gap->filled_at = seen.evidence.seq;
  gap->filler_is_older = id_precedes(seen.packet.ip_id, gap->ip_id);
  if (gap == gaps_.begin()) return;
  // Packets that come in their order are all late, or all resent.
  if (Gap& before = *std::prev(gap);
      before.filled && before.end == gap->first && before.evidence.seq == gap->evidence.seq &&
      before.asked_for == gap->asked_for && before.filler_is_older == gap->filler_is_older) {
    before.end = gap->end;
    gaps_.erase(gap);
  }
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

void Gaps::on_resent(const ResendEpisode& round, const ObservedPacket& seen) {
  std::erase_if(gaps_, [&](const Gap& gap) {
    if (!gap.filled || gap.end - round.from <= 0 || gap.end - seen.packet.psn > 0) return false;
    const bool late = (gap.filler_is_older && id_precedes(gap.ip_id, seen.packet.ip_id)) ||
                      (!gap.asked_for && !gap.by_response && gap.filled_at < round.evidence.seq);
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
  const std::unique_ptr<Reordering> all = std::exchange(reordering_, nullptr);
  if (!all) return;
  endpoint_.report(rule::reorder, all->evidence, endpoint_.network, "{}{}", all->first,
                   all->place_count == 1 ? ""
                                         : fmt::format("; {} in all come late, up to PSN {}",
                                                       counted(all->packet_count, "packet"),
                                                       (all->end + -1).value()));
}

void Gaps::note_reorder(Psn first, Psn end, const Evidence& evidence, std::string_view how) {
  if (!reordering_)
    reordering_ = std::make_unique<Reordering>(Reordering{.evidence = evidence, .end = end});
  Reordering& all = *reordering_;
  // Gaps are not settled in their order.
  if (all.place_count++ == 0 || evidence.seq < all.evidence.seq) {
    all.first = fmt::format("{} overtaken by later packets{}", psn_range_text(first, end), how);
    const Evidence later = std::exchange(all.evidence, evidence);
    extend(all.evidence, later);
    if (later.file == evidence.file)
      all.evidence.last_frame = std::max(all.evidence.last_frame, later.last_frame);
  } else if (evidence.frame > all.evidence.last_frame) {
    extend(all.evidence, evidence);
  }
  all.packet_count += static_cast<std::uint64_t>(end - first);
  if (end - all.end > 0) all.end = end;
}

void Gaps::settle_oldest(bool acknowledged) {
  const Gap gap = gaps_.front();
  gaps_.erase(gaps_.begin());
  if (acknowledged && gap.filled && !gap.asked_for && !gap.by_response) ++taken_count_;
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
    note_reorder(gap.first, gap.end, gap.evidence);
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
                fmt::format("before {}{}", context_.point_text(gap.point),
                            missed ? ", or never sent" : ""));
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
