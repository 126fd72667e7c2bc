#include "core/transports/roce/rules/request_stream.h"

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void RequestStream::start_at(Psn psn) {
  if (std::exchange(started_, true)) return;
  oldest_ = psn;
  next_ = psn;
}

void RequestStream::on_request(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  // The PSN of a damaged packet is believed only where it is the expected one.
  if (packet.is_damaged() && !expects(packet.psn)) return;
  start_at(packet.psn);
  history_.learn_mtu(packet);
  endpoint_.count(seen, packet.psn - next_ < 0);
  if (packet.psn - next_ >= 0) {
    if (oldest_ == next_) {
      timer_start_ = seen.time;
      strikes_at_rest_ = troubles_.strike_count;
      late_count_ = 0;
    }
    add_new(seen);
  } else {
    history_.add_resend(seen);
    if (steps_back(packet.psn)) begin_round(seen);
    if (episode_) episode_->add(seen);
  }
  latest_ = packet.psn;
  latest_evidence_ = seen.evidence;
}

void RequestStream::on_skip(const ObservedPacket& seen) {
  endpoint_.report(rule::psn_skipped, seen.evidence, endpoint_.device,
                   "PSN {} is sent where {} is next", seen.packet.psn.value(), next_.value());
}

void RequestStream::on_damaged(const Packet& packet, ByteView frame, bool arrives_here) {
  // Damage in one place spares either the numbers in the headers or the ICRC.
  const Path& path = endpoint_.path;
  const bool in_window = packet.psn.is_within(oldest_, next_);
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
  endpoint_.report(rule::read_loss, evidence, endpoint_.network,
                   "the response with PSN {} was lost {}", psn.value(), how);
}

void RequestStream::begin_round(const ObservedPacket& seen) {
  const Path& path = endpoint_.path;
  const Psn psn = seen.packet.psn;
  const Time timeout = ack_timeout(path.timeout_code);
  const Time silence = seen.time - timer_start_;
  endpoint_.traffic.add_stall(silence);
  Cause cause = std::exchange(prompt_, std::nullopt).value_or(Cause::timeout);
  // A requester that is already resending ignores a NAK, and it is the timer that starts it again.
  if (cause == Cause::nak && timeout != Time::zero() && seen.time - prompt_time_ > timeout / 2)
    cause = Cause::timeout;
  // A whole request that has no answer may itself have been lost.
  if (const RequestHistory::Sent* sent = history_.find(psn);
      sent != nullptr && sent->psn != psn && awaits_data(seen.packet.info.verb))
    report_lost_response(psn, seen.evidence, "at the end of a READ: it is asked for again");
  const auto fault = [&](const Rule& rule, const std::string& problem) {
    endpoint_.report(rule, seen.evidence, endpoint_.device, "PSN {} is resent {}", psn.value(),
                     problem);
  };
  if (seen.time < rnr_until_)
    fault(rule::rnr_too_soon,
          fmt::format("{} before the RNR timer ends", format_duration(rnr_until_ - seen.time)));
  const bool for_rnr = cause == Cause::rnr;
  const std::uint32_t limit = for_rnr ? path.rnr_retry : path.retry_count;
  const std::uint32_t used = for_rnr ? rnr_retry_count_ : ++retry_count_;
  if (used == limit + 1 && (!for_rnr || limit != unlimited_rnr_retry))
    fault(rule::retry_limit,
          fmt::format("{} times with no progress, but the limit is {}", used, limit));
  if (!for_rnr) check_budget(used, seen.time, seen.evidence);

  const ResendEpisode round{cause, seen.evidence, psn, silence};
  end_other_episode(round);
  add_round(round);
  timer_start_ = seen.time;
}

void RequestStream::check_budget(std::uint32_t count, Time now, const Evidence& evidence) {
  if (now - timer_start_ >= ack_timeout(endpoint_.path.timeout_code) &&
      troubles_.in_flight_count > 0)
    ++late_count_;
  const std::uint64_t budget = troubles_.strike_count - strikes_at_rest_ + late_count_;
  if (count <= budget || troubles_.has_forgery || are_retries_excused_ ||
      std::exchange(is_over_budget_, true))
    return;
  endpoint_.report(rule::needless_retry, evidence, endpoint_.device,
                   "PSN {} comes to retry {} with no progress, but only {} went wrong",
                   oldest_.value(), count, counted(budget, "packet"));
}

void RequestStream::on_completion(const Event& event, Status status) {
  if (status == Status::success || status == Status::flushed ||
      status == Status::local_protection || troubles_.has_forgery)
    return;
  const bool ran_out = status == Status::retry_exceeded;
  if (ran_out ? retry_count_ < endpoint_.path.retry_count : !dead_)
    endpoint_.report(rule::needless_failure, event, endpoint_.device,
                     "PSN {} fails with status {} after {} of {} retries, and with no fatal NAK",
                     oldest_.value(), raw(status), retry_count_, endpoint_.path.retry_count);
  else if (ran_out)
    check_budget(retry_count_ + 1, event.time, event);
}

void RequestStream::on_response(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t syndrome = packet.syndrome();
  if (!started_ || dead_ || packet.has_reserved_syndrome() || packet.psn - oldest_ < 0) return;
  endpoint_.count_response(seen);
  measure_reads(packet);
  const Psn end = packet.acknowledged_end();
  // A requester takes no notice of a response that fits none of its requests.
  if (packet.psn - next_ >= 0 || !history_.is_answered_by(packet)) return;
  if (syndrome <= aeth::ack) history_.time_answer(seen);
  const auto missing = passed_over(packet);
  if (missing)
    report_lost_response(missing->first, seen.evidence, "or overtaken: a later one arrives first");
  const Psn reached = missing ? missing->first : end;
  if (reached != oldest_) on_progress(reached, seen.time);
  if (syndrome > aeth::ack) on_nak(seen);
  // While it is resending, a requester does not start again.
  if (reached != end && !prompt_ && retry_count_ == 0) prompt_ = Cause::lost_response;
}

void RequestStream::on_fatal_nak(const ObservedPacket& seen) {
  report_refusal(endpoint_, seen, history_);
  // A requester that still misses an earlier response retries for that instead.
  dead_ = seen.packet.psn == oldest_;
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
  if (oldest_ == next_ || after_latest() == next_) end_episode();
}

void RequestStream::on_sequence_nak(Psn psn, Time time, const Evidence& evidence) {
  // The packet that follows one refused by an RNR NAK draws this too.
  if (prompt_ || rnr_) {
    prompt_ = prompt_.value_or(Cause::nak);
    return;
  }
  prompt_ = Cause::nak;
  prompt_time_ = time;
  const RequestHistory::Sent* sent = history_.find(psn);
  if (sent != nullptr && sent->damaged) return;
  endpoint_.report(rule::loss, evidence, endpoint_.network,
                   "PSN {} lost{}: the responder asks for it again", psn.value(),
                   sent == nullptr ? "" : " after the capture point");
}

void RequestStream::on_rnr_nak(const ObservedPacket& seen) {
  const Time delay = rnr_delay(seen.packet.syndrome());
  const bool waiting = rnr_ && prompt_ == Cause::rnr;
  rnr_until_ = std::max(rnr_until_, seen.time + delay);
  prompt_ = Cause::rnr;
  refused_ = seen.packet.psn;
  if (!rnr_) rnr_ = RnrEpisode{seen.evidence, seen.packet.psn, delay};
  ++rnr_->count;
  if (waiting || endpoint_.path.rnr_retry == unlimited_rnr_retry ||
      rnr_retry_count_++ != endpoint_.path.rnr_retry)
    return;
  const RnrEpisode episode = *rnr_;
  end_rnr_episode();
  episode.report_exhaustion(endpoint_, seen.evidence, rnr_retry_count_);
  dead_ = true;
}

void RequestStream::end_rnr_episode() {
  if (const auto episode = std::exchange(rnr_, std::nullopt)) episode->report(endpoint_);
}

void RequestStream::close(Time now, bool failed) {
  const Path& path = endpoint_.path;
  Time timeout = ack_timeout(path.timeout_code);
  if (timeout == Time::zero() && episode_) timeout = episode_->silence;
  const bool timed_out = timeout != Time::zero() && now - timer_start_ >= timeout;
  const bool gave_up = failed && prompt_ != Cause::rnr && (timed_out || prompt_);
  end_episode();
  // Unlimited retries never run out, so nothing else says that the request did not get through.
  if (rnr_ && !dead_ && rnr_->count >= RnrEpisode::storm_count)
    endpoint_.report(rule::unanswered, latest_evidence_, endpoint_.peer,
                     "PSN {} was refused {} for lack of a receive buffer, and had not got "
                     "through when its queue pair or the run ended",
                     rnr_->psn.value(), counted(rnr_->count, "time"));
  end_rnr_episode();
  if (!std::exchange(dead_, true) && oldest_ != next_ && retry_count_ >= path.retry_count &&
      gave_up)
    endpoint_.report(rule::retry_exhausted, latest_evidence_, endpoint_.network,
                     "PSN {} was sent {} and never acknowledged", oldest_.value(),
                     counted(retry_count_ + 1, "time"));
}

}  // namespace fabscope::roce
