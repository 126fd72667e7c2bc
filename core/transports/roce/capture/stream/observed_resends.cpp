// The part of ObservedStream that tells why a requester stepped back.

#include "core/base/text.h"
#include "core/transports/roce/capture/stream/observed_stream.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

using std::chrono::milliseconds;

bool ObservedStream::trails_round(const ObservedPacket& seen,
                                  const RequestHistory::Sent* sent) const {
  const Psn psn = seen.packet.psn;
  if (prompt_ || !steps_back(psn) || seen.time - resend_time_ >= shortest_timeout ||
      (!is_sprayed() && !id_precedes(seen.packet.ip_id, resend_ip_id_)))
    return false;
  const bool is_possible = possible_round_ && resend_time_ >= possible_round_->time;
  const std::optional<Psn> start = is_possible ? possible_round_->episode.from : round_start_;
  const Time begun = is_possible ? possible_round_->time : round_time_;
  const bool is_in_round = sent != nullptr && sent->resent && sent->time >= begun;
  return start && psn - *start >= -deepest_reordering && !is_in_round;
}

void ObservedStream::join_round(Psn psn) {
  if (possible_round_ && resend_time_ >= possible_round_->time) {
    if (psn - possible_round_->episode.from < 0) possible_round_->episode.from = psn;
    return;
  }
  if (!round_start_ || psn - *round_start_ >= 0) return;
  if (episode_ && episode_->from == round_start_) episode_->from = psn;
  if (tries_ && tries_->psn() == round_start_) tries_->lower_to(psn);
  round_start_ = psn;
}

Psn ObservedStream::start_of_round(Psn psn) const {
  if (!is_sprayed()) return psn;
  // With no answer to go by, a requester that has sent nothing new starts where it did before.
  const Psn start = answered_ || !round_start_ ? oldest_ : *round_start_;
  const bool is_known = answered_ || (round_start_ && newest_time_ < round_time_);
  return is_known && psn.is_within(start, start + deepest_reordering) ? start : psn;
}

void ObservedStream::step_back(const ObservedPacket& seen, const RequestHistory::Sent* sent) {
  const Psn psn = seen.packet.psn;
  if (possible_round_ && possible_round_->is_late_packet && sent != nullptr &&
      seen.time - possible_round_->time < ack_timeout(8))
    gaps_.on_filler_resent(psn);
  drop_possible_round();
  Round round = describe_round(seen, sent);
  if (!round.is_late_packet || round.episode.cause != Cause::unseen_nak)
    round.episode.from = start_of_round(psn);
  const Cause cause = round.episode.cause;
  if (round.is_late_packet || cause == Cause::unseen_nak || unreliable_ ||
      (cause == Cause::lost_response && gaps_.was_lost(psn)))
    possible_round_ = std::make_unique<Round>(round);
  else
    begin_round(round);
}

void ObservedStream::drop_possible_round() {
  if (!possible_round_) return;
  const Round round = *std::exchange(possible_round_, nullptr);
  // A requester that resends only what is missing leaves nothing but the silence to know it by.
  if (round.episode.cause == Cause::timeout && round.episode.silence >= longest_reaction &&
      !unreliable_) {
    gaps_.on_nak(round.episode.from);
    begin_round(round);
  } else if (round.episode.cause == Cause::rnr) {
    begin_round(round);
  } else if (round.is_late_packet && !is_sprayed()) {
    ++late_count_;
  }
}

void ObservedStream::claim_stray_nak(Psn psn, Time now) {
  const std::optional<CaptureContext::Nak> nak = context_.claim_nak(endpoint_.path, psn, now);
  if (nak && nak->syndrome == aeth::sequence_nak)
    on_sequence_nak(psn, nak->time, nak->evidence);
  else if (nak)
    prompt_ = std::make_unique<Prompt>(Cause::rnr, psn, next_, nak->time);
}

ObservedStream::Round ObservedStream::describe_round(const ObservedPacket& seen,
                                                     const RequestHistory::Sent* sent) {
  const Psn psn = seen.packet.psn;
  const Time now = seen.time;
  if (!prompt_) claim_stray_nak(psn, now);
  const bool passed = psn - oldest_ < 0;
  const Time last_sent = sent == nullptr ? latest_time_ : sent->time;
  const Time age = now - std::max({last_sent, round_time_, passed ? last_sent : progress_time_});
  Round round{.episode = {.evidence = seen.evidence, .from = psn, .silence = now - latest_time_},
              .time = now,
              .stall = age,
              .is_late_packet = sent == nullptr,
              .wants_data = awaits_data(seen.packet.info.verb)};
  round.timer_fits = fits_timer(age) || fits_timer(round.episode.silence) ||
                     fits_timer(now - std::max(progress_time_, round_time_));
  // A whole request that has no answer may itself have been lost.
  if (sent != nullptr && awaits_data(seen.packet.info.verb) && (passed || psn != sent->psn))
    round.response_asked = sent->time;
  round.episode.cause = cause_of(round, age);
  // The timer runs for the oldest packet, even while newer ones are sent.
  if (round.episode.silence < age / 16) round.episode.silence = age;
  return round;
}

Cause ObservedStream::cause_of(const Round& round, Time age) const {
  const std::uint32_t code = endpoint_.path.timeout_code;
  const Time timeout = ack_timeout(code);
  if (prompt_) {
    if (prompt_->cause == Cause::rnr) return Cause::rnr;
    // A NAK that is lost, or comes during a resend, leaves it to the timer.
    const Time wait = round.time - prompt_->time;
    const bool unheeded = code != 0
                              ? wait > timeout / 2
                              : wait >= longest_reaction || (round.timer_fits && wait > age / 2);
    return unheeded ? Cause::timeout : Cause::nak;
  }
  if (round.response_asked && lost_responses_.awaits_retry(round.episode.from) &&
      round.episode.silence < longest_reaction && !round.timer_fits)
    return Cause::lost_response;
  // A later response tells the requester of the loss. Software takes as long to act on that as the
  // shortest usual timeouts last.
  const bool was_passed_over = round.response_asked && oldest_ - round.episode.from > 1 &&
                               round_start_ != round.episode.from;
  if (was_passed_over && age < (code != 0 ? timeout : ack_timeout(10)) * 9 / 10 &&
      age < longest_reaction)
    return Cause::lost_response;
  const Time least = code != 0 ? std::min<Time>(timeout / 2, milliseconds(1)) : shortest_timeout;
  const Time quiet =
      round.time - std::max(latest_time_, round.response_asked ? progress_time_ : latest_time_);
  if (quiet >= least ||
      (answered_ && age >= std::max<Time>(least, milliseconds(1)) && !round.response_asked) ||
      round.timer_fits)
    return Cause::timeout;
  return round.response_asked ? Cause::lost_response : Cause::unseen_nak;
}

void ObservedStream::begin_round(const Round& round) {
  const ResendEpisode& begun = round.episode;
  clear_prompt();
  if (dead_ || unreliable_) return;
  endpoint_.traffic.add_stall(round.stall);
  const bool again = round_start_ == begun.from;
  // Having dropped all behind a lost response, a requester may take several rounds to get it again.
  const bool recovering = begun.cause == Cause::lost_response && round_start_ && recovery_end_ &&
                          begun.from.is_within(*round_start_, *recovery_end_) &&
                          !lost_responses_.awaits_retry(begun.from);
  if (!again) retry_count_ = timeout_count_ = 0;
  if (begun.cause == Cause::rnr)
    rnr_.on_resend(begun.from, begun.evidence, round.time,
                   round.timer_fits || round.response_asked || retry_count_ != 0 ||
                       (endpoint_.path.timeout_code != 0 &&
                        round.stall > ack_timeout(endpoint_.path.timeout_code) / 2));
  else
    check_retry_limit(round);
  round_start_ = begun.from;
  round_time_ = round.time;

  if (!recovering) end_other_episode(begun);
  count_try(round);
  if (round.response_asked && !recovering) {
    lost_responses_.on_retry(begun.from, begun.evidence, *round.response_asked,
                             begun.from - oldest_ < 0, transits_.get());
    recovery_end_ = next_;
  }
  if (!episode_) episode_was_acknowledged_ = begun.from - oldest_ < 0 && !round.response_asked;
  add_round(begun);
  if (!transits_ || begun.cause == Cause::rnr) return;
  if (begun.cause != Cause::timeout) report_placed_losses(begun.from);
  if (episode_->losses.empty() && begun.cause != Cause::nak)
    episode_->losses = transits_->explain_resend(begun.from, next_);
}

void ObservedStream::count_try(const Round& round) {
  const Psn psn = round.episode.from;
  if (round.episode.cause == Cause::rnr) {
    tries_.reset();
    return;
  }
  if (!tries_ || tries_->psn() != psn)
    tries_ = std::make_unique<Tries>(
        psn, round.wants_data,
        psn - oldest_ < 0 && !(round.wants_data && lost_responses_.is_missing(psn)));
  tries_->on_resend(round.time, std::max(round.stall, round.episode.silence), round.episode.cause,
                    newest_time_ > tries_->latest());
}

void ObservedStream::check_retry_limit(const Round& round) {
  // Linux's software RoCE takes 7 as no limit, and some adapters try early without counting it.
  constexpr std::uint32_t endless = 7;
  const Path& path = endpoint_.path;
  ++retry_count_;
  if (path.retry_count == endless || round.stall < ack_timeout(path.timeout_code) / 2) return;
  if (++timeout_count_ == path.retry_count + 1)
    endpoint_.report(rule::retry_limit, round.episode.evidence, endpoint_.device,
                     "{} resends PSN {} {} with no progress, but the limit is {}",
                     path.local.text(), round.episode.from.value(), counted(timeout_count_, "time"),
                     path.retry_count);
}

void ObservedStream::end_episode_if_over() {
  if (!episode_ || !latest_ || oldest_ - episode_->from <= 0) return;
  // Where the ACK passed the capture point and was lost, only a later one shows the recovery.
  if (episode_was_acknowledged_ && progress_time_ <= newest_time_) return;
  if (episode_->cause == Cause::timeout && tries_ &&
      tries_->awaits_second_answer(std::max(progress_time_, latest_time_)))
    return;
  const RequestHistory::Sent* latest = history_.find(*latest_);
  if (latest != nullptr && latest->end == next_) end_episode();
}

void ObservedStream::report_episode(ResendEpisode& episode) {
  if (episode.cause == Cause::lost_response) {
    lost_responses_.remark(fmt::format("; {}", episode.text()));
    return;
  }

  if (const auto latency = tries_ && tries_->psn() == episode.from && !context_.interleaved
                               ? tries_->first_latency()
                               : std::nullopt;
      latency && episode.cause == Cause::timeout) {
    endpoint_.add_latency(tries_->first_answer(), *latency);
    episode.blame = endpoint_.user;
    episode.report(endpoint_,
                   fmt::format("; nothing was lost: the first answer took {}, and the timeout is "
                               "shorter than that",
                               format_duration(*latency)));
    return;
  }
  std::string_view remark;
  if (!episode.losses.empty())
    remark = episode.losses;
  else if (episode.cause == Cause::timeout && episode_was_acknowledged_)
    remark = "; its ACK had passed the capture point, so it was the ACK that was lost or late";
  else if (episode.cause == Cause::timeout && !answered_)
    remark = context_.unpaired_answers.contains({endpoint_.path.remote, endpoint_.path.local})
                 ? "; the responder's answers could not be matched to this flow"
                 : "; no answer to this flow is in the capture";
  else if (episode.cause == Cause::timeout && oldest_ - episode.from <= 0 && retry_count_ > 1)
    remark = "; it has had no answer";
  episode.report(endpoint_, remark);
}

}  // namespace fabscope::roce
