#include "core/transports/roce/rules/request_stream.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void RequestStream::start_at(Psn psn) {
  if (std::exchange(started_, true)) return;
  oldest_ = psn;
  next_ = psn;
}

std::optional<Psn> RequestStream::latest_end() const {
  const RequestHistory::Sent* sent = latest_ ? history_.find(*latest_) : nullptr;
  return sent == nullptr ? latest_ : sent->end + -1;
}

void RequestStream::on_request(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  // The PSN of a damaged packet is believed only where it is the expected one.
  if (packet.is_damaged() && (!started_ || packet.psn != next_)) return;
  start_at(packet.psn);
  history_.learn_mtu(packet);
  party_.count(sighting, packet.psn - next_ < 0);
  if (packet.psn - next_ >= 0)
    on_new(sighting);
  else
    on_old(sighting);
  latest_ = packet.psn;
  latest_evidence_ = sighting.evidence;
}

void RequestStream::on_new(const Sighting& sighting) {
  const Psn psn = sighting.packet.psn;
  if (oldest_ == next_) timer_start_ = sighting.time;
  if (psn != next_) next_ = history_.stretch_read(psn, false).value_or(next_);
  if (psn != next_)
    party_.report(judge_, rule::psn_skipped, sighting.evidence, party_.device,
                  fmt::format("PSN {} is sent where {} is next", psn.value(), next_.value()));
  next_ = history_.add(sighting, psn == next_);
}

void RequestStream::on_old(const Sighting& sighting) {
  const std::optional<Psn> latest = latest_end();
  history_.add_resend(sighting);
  if (latest && sighting.packet.psn - *latest <= 0) begin_round(sighting);
  if (episode_) episode_->add(sighting);
}

void RequestStream::on_damaged(const Packet& packet, ByteView frame, bool arrives_here) {
  // Damage in one place spares either the numbers in the headers or the ICRC.
  const Path& path = party_.path;
  const bool in_window = packet.psn - oldest_ >= 0 && packet.psn - next_ < 0;
  if (arrives_here) {
    response_damaged_ = response_damaged_ || packet.dest_qp == path.qpn || in_window;
  } else if (frame.size() >= icrc_size) {
    const bool addressed = packet.dest_qp == path.remote_qpn && packet.destination == path.remote;
    history_.mark_damaged(static_cast<std::uint32_t>(read_little_endian(frame.last(icrc_size))),
                          addressed ? std::optional(packet.psn) : std::nullopt);
  }
}

void RequestStream::report_lost_response(Psn psn, const Evidence& evidence, std::string_view how) {
  if (std::exchange(lost_response_, psn) == psn || response_damaged_) return;
  party_.report(judge_, rule::read_loss, evidence, party_.network,
                fmt::format("the response with PSN {} was lost {}", psn.value(), how));
}

void RequestStream::begin_round(const Sighting& sighting) {
  const Path& path = party_.path;
  const Psn psn = sighting.packet.psn;
  const Time timeout = ack_timeout(path.timeout_code);
  const Time silence = sighting.time - timer_start_;
  party_.traffic.add_stall(silence);
  Cause cause = std::exchange(prompt_, std::nullopt).value_or(Cause::timeout);
  // A requester that is already resending ignores a NAK, and it is the timer that starts it again.
  if (cause == Cause::nak && timeout != Time::zero() && sighting.time - prompt_time_ > timeout / 2)
    cause = Cause::timeout;
  // A whole request that has no answer may itself have been lost.
  if (const RequestHistory::Sent* sent = history_.find(psn);
      sent != nullptr && sent->psn != psn && awaits_data(sighting.packet.info.verb))
    report_lost_response(psn, sighting.evidence, "at the end of a READ: it is asked for again");
  const auto fault = [&](const Rule& rule, const std::string& problem) {
    party_.report(judge_, rule, sighting.evidence, party_.device,
                  fmt::format("PSN {} is resent {}", sighting.packet.psn.value(), problem));
  };
  if (sighting.time < rnr_until_)
    fault(rule::rnr_too_soon,
          fmt::format("{} before the RNR timer ends", format_duration(rnr_until_ - sighting.time)));
  const bool for_rnr = cause == Cause::rnr;
  const std::uint32_t limit = for_rnr ? path.rnr_retry : path.retry_count;
  const std::uint32_t used = for_rnr ? rnr_retry_count_ : ++retry_count_;
  if (used == limit + 1 && (!for_rnr || limit != unlimited_rnr_retry))
    fault(rule::retry_limit,
          fmt::format("{} times with no progress, but the limit is {}", used, limit));

  if (episode_ && (episode_->cause != cause || episode_->from != sighting.packet.psn))
    end_episode();
  if (!episode_) episode_ = ResendEpisode{cause, sighting.evidence, sighting.packet.psn, silence};
  ++episode_->round_count;
  timer_start_ = sighting.time;
}

void RequestStream::on_response(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const std::uint32_t syndrome = packet.syndrome();
  const bool reserved = syndrome >= aeth::reserved && syndrome < aeth::sequence_nak;
  if (!started_ || dead_ || reserved || packet.psn - oldest_ < 0) return;
  party_.traffic.note_time(sighting.time);
  history_.learn_mtu(packet);
  if (const auto read_end = history_.settle_read(); read_end && *read_end - next_ > 0)
    next_ = *read_end;
  const Psn end = syndrome <= aeth::ack ? packet.psn + 1 : packet.psn;
  // A requester takes no notice of a response that fits none of its requests.
  if (packet.psn - next_ >= 0 || !history_.is_answered_by(packet)) return;
  if (syndrome <= aeth::ack) history_.time_answer(sighting);
  const Psn reached = reach_of(sighting, end);
  if (reached != oldest_) on_progress(reached, sighting.time);
  if (syndrome > aeth::ack) on_nak(sighting);
  // While it is resending, a requester does not start again.
  if (reached != end && !prompt_ && retry_count_ == 0) prompt_ = Cause::lost_response;
}

Psn RequestStream::reach_of(const Sighting& sighting, Psn end) {
  const Packet& packet = sighting.packet;
  const Psn implied = packet.info.verb == Verb::acknowledge ? end : packet.psn;
  const Psn missing = history_.first_awaiting_data(oldest_, implied);
  if (missing == implied) return end;
  report_lost_response(missing, sighting.evidence, "or overtaken: a later one arrives first");
  return missing;
}

void RequestStream::on_nak(const Sighting& sighting) {
  const std::uint32_t syndrome = sighting.packet.syndrome();
  if (syndrome == aeth::sequence_nak) {
    on_sequence_nak(sighting);
  } else if (syndrome < aeth::reserved) {
    on_rnr_nak(sighting);
  } else {
    report_refusal(judge_, party_, sighting, history_);
    // A requester that still misses an earlier response retries for that instead.
    dead_ = sighting.packet.psn == oldest_;
  }
}

void RequestStream::on_progress(Psn end, Time now) {
  oldest_ = end;
  response_damaged_ = false;
  timer_start_ = now;
  retry_count_ = 0;
  rnr_retry_count_ = 0;
  // What followed a refused packet was dropped, so its resend is still due to the RNR NAK.
  if (prompt_ != Cause::rnr || oldest_ == next_) prompt_.reset();
  // A response to an earlier READ leaves the refused packet waiting.
  if (end - refused_ > 0 || !rnr_) {
    rnr_until_ = {};
    end_rnr_episode();
  }
  if (oldest_ == next_ || latest_end() == next_ + -1) end_episode();
}

void RequestStream::on_sequence_nak(const Sighting& sighting) {
  // The packet that follows one refused by an RNR NAK draws this too.
  if (prompt_ || rnr_) {
    prompt_ = prompt_.value_or(Cause::nak);
    return;
  }
  const Psn psn = sighting.packet.psn;
  prompt_ = Cause::nak;
  prompt_time_ = sighting.time;
  const RequestHistory::Sent* sent = history_.find(psn);
  if (sent != nullptr && sent->damaged) return;
  party_.report(judge_, rule::loss, sighting.evidence, party_.network,
                fmt::format("PSN {} lost{}: the responder asks for it again", psn.value(),
                            sent == nullptr ? "" : " after the capture point"));
}

void RequestStream::on_rnr_nak(const Sighting& sighting) {
  const Time delay = rnr_delay(sighting.packet.syndrome());
  const bool waiting = rnr_ && prompt_ == Cause::rnr;
  rnr_until_ = std::max(rnr_until_, sighting.time + delay);
  prompt_ = Cause::rnr;
  refused_ = sighting.packet.psn;
  if (!rnr_) rnr_ = RnrEpisode{sighting.evidence, sighting.packet.psn, delay};
  ++rnr_->count;
  if (waiting || party_.path.rnr_retry == unlimited_rnr_retry ||
      rnr_retry_count_++ != party_.path.rnr_retry)
    return;
  const RnrEpisode episode = *rnr_;
  end_rnr_episode();
  episode.report_exhaustion(judge_, party_, sighting.evidence, rnr_retry_count_);
  dead_ = true;
}

void RequestStream::end_episode() {
  if (const auto episode = std::exchange(episode_, std::nullopt)) episode->report(judge_, party_);
}

void RequestStream::end_rnr_episode() {
  if (const auto episode = std::exchange(rnr_, std::nullopt)) episode->report(judge_, party_);
}

void RequestStream::close(Time now, bool failed) {
  const Path& path = party_.path;
  Time timeout = ack_timeout(path.timeout_code);
  if (timeout == Time::zero() && episode_) timeout = episode_->silence;
  const bool timed_out = timeout != Time::zero() && now - timer_start_ >= timeout;
  const bool gave_up = failed && prompt_ != Cause::rnr && (timed_out || prompt_);
  end_episode();
  // Unlimited retries never run out, so nothing else says that the request did not get through.
  if (rnr_ && !dead_ && rnr_->count >= RnrEpisode::storm_count)
    party_.report(judge_, rule::unanswered, latest_evidence_, party_.peer,
                  fmt::format("PSN {} was refused {} for lack of a receive buffer, and had not got "
                              "through when its queue pair or the run ended",
                              rnr_->psn.value(), counted(rnr_->count, "time")));
  end_rnr_episode();
  if (!std::exchange(dead_, true) && oldest_ != next_ && retry_count_ >= path.retry_count &&
      gave_up)
    party_.report(judge_, rule::retry_exhausted, latest_evidence_, party_.network,
                  fmt::format("PSN {} was sent {} and never acknowledged", oldest_.value(),
                              counted(retry_count_ + 1, "time")));
}

}  // namespace fabscope::roce
