#include "core/transports/roce/request_stream.h"

#include <fmt/core.h>

#include <cmath>

#include "core/trace/text.h"
#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void RequestStream::start_at(Psn psn) {
  if (std::exchange(started_, true)) return;
  start_is_certain_ = true;
  oldest_ = psn;
  next_ = psn;
}

std::optional<Psn> RequestStream::latest_end() const {
  const RequestHistory::Sent* sent = latest_ ? history_.find(*latest_) : nullptr;
  return sent == nullptr ? latest_ : sent->end + -1;
}

bool RequestStream::is_mirror_duplicate(const Sighting& sighting) const {
  constexpr Time mirror_delay{100'000};
  const Psn psn = sighting.packet.psn;
  const bool resend_due =
      prompt_ || lost_responses_.is_in_gap(psn) || (episode_ && latest_ && psn - *latest_ > 0);
  const RequestHistory::Sent* sent =
      party_.at_tap || resend_due || psn - next_ >= 0 ? nullptr : history_.find(psn);
  return sent != nullptr && sent->fingerprint == sighting.fingerprint &&
         sighting.time - sent->time < mirror_delay;
}

bool RequestStream::is_from_successor(const Sighting& sighting) const {
  constexpr Time least_pause = std::chrono::seconds(1);
  constexpr std::int32_t largest_gap = 1 << 16;
  const Packet& packet = sighting.packet;
  if (!started_ || packet.icrc == Crc::bad || sighting.time - latest_time_ < least_pause)
    return false;
  if (dead_ || packet.psn - next_ > largest_gap) return true;
  const RequestHistory::Sent* sent = history_.find(packet.psn);
  return packet.psn - oldest_ < 0 &&
         (sent == nullptr ? start_is_certain_ : !history_.repeats(packet, *sent));
}

void RequestStream::on_request(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  // The PSN of a damaged packet is believed only where it is the expected one.
  if (packet.icrc == Crc::bad && (!started_ || packet.psn != next_)) return;
  if (!started_) {
    start_at(packet.psn);
    start_is_certain_ = false;
  }
  if (is_mirror_duplicate(sighting)) return;
  history_.learn_mtu(packet);
  if (packet.psn - next_ >= 0)
    on_new(sighting);
  else
    on_old(sighting);
  latest_ = packet.psn;
  latest_evidence_ = sighting.evidence;
  latest_time_ = sighting.time;
  nak_fingerprint_.reset();
}

void RequestStream::on_new(const Sighting& sighting) {
  const Psn psn = sighting.packet.psn;
  fillers_.reset();
  if (oldest_ == next_) timer_start_ = sighting.time;
  if (psn != next_) next_ = history_.stretch_read(psn, false).value_or(next_);
  if (psn != next_ && party_.at_tap)
    party_.report(judge_, rule::psn_skipped, sighting.evidence, party_.device,
                  fmt::format("PSN {} is sent where {} is next", psn.value(), next_.value()));
  else if (psn != next_)
    gaps_.open(next_, psn, sighting.evidence);
  next_ = history_.add(sighting, psn == next_);
}

void RequestStream::on_old(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const std::optional<Psn> latest = latest_end();
  const bool steps_back = latest && packet.psn - *latest <= 0;
  if (history_.find(packet.psn) == nullptr) {
    gaps_.fill(packet.psn);
    // Unasked for, it may only be late; a resend of the packets after it will tell.
    if (!prompt_ && !episode_) {
      const Time silence = sighting.time - latest_time_;
      if (!fillers_)
        fillers_ = Episode{unprompted_cause(silence), sighting.evidence, packet.psn, silence, 1};
      fillers_->add(packet);
      return;
    }
  } else {
    history_.add_resend(sighting);
    gaps_.on_resend(packet.psn);
    if (fillers_ && !steps_back && !episode_) {
      episode_ = fillers_;
      ++retry_count_;
    }
  }
  fillers_.reset();
  if (steps_back) begin_round(sighting);
  if (episode_) episode_->add(packet);
}

RequestStream::Cause RequestStream::unprompted_cause(Time silence) const {
  // No adapter's timer is this quick, so the capture lacks the NAK.
  constexpr std::uint32_t shortest_timeout_code = 6;
  const std::uint32_t known = party_.path.timeout_code;
  const Time timeout =
      ack_timeout(known == 0 ? shortest_timeout_code : std::min(known, shortest_timeout_code));
  return party_.at_tap || silence > timeout / 2 ? Cause::timeout : Cause::unseen_nak;
}

bool RequestStream::follows_lost_response(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const RequestHistory::Sent* sent = history_.find(packet.psn);
  if (sent == nullptr || !awaits_data(packet.info.verb)) return false;
  // A whole request that has no answer may itself have been lost.
  const bool passed = packet.psn - oldest_ < 0;
  if (passed || packet.psn != sent->psn) lost_responses_.on_retry(sighting, passed);
  return passed;
}

void RequestStream::begin_round(const Sighting& sighting) {
  const Path& path = party_.path;
  const Time timeout = ack_timeout(path.timeout_code);
  const Time silence = sighting.time - (party_.at_tap ? timer_start_ : latest_time_);
  Cause cause = std::exchange(prompt_, std::nullopt).value_or(unprompted_cause(silence));
  // A requester that is already resending ignores a NAK, and it is the timer that starts it again.
  if (cause == Cause::nak && timeout != Time::zero() && sighting.time - prompt_time_ > timeout / 2)
    cause = Cause::timeout;
  if (follows_lost_response(sighting) && cause == Cause::unseen_nak) cause = Cause::lost_response;
  const auto fault = [&](const Rule& rule, const std::string& problem) {
    if (party_.at_tap)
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
  if (!episode_) episode_ = Episode{cause, sighting.evidence, sighting.packet.psn, silence};
  ++episode_->round_count;
  timer_start_ = sighting.time;
}

void RequestStream::on_response(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const std::uint32_t syndrome = packet.syndrome();
  const bool reserved = syndrome >= aeth::reserved && syndrome < aeth::sequence_nak;
  // A capture may begin after the packet that a NAK names.
  if (!start_is_certain_ && syndrome > aeth::ack && packet.psn - oldest_ < 0) oldest_ = packet.psn;
  if (!started_ || dead_ || reserved || packet.psn - oldest_ < 0) return;
  history_.learn_mtu(packet);
  if (const auto read_end = history_.settle_read(); read_end && *read_end - next_ > 0)
    next_ = *read_end;
  const Psn end = syndrome <= aeth::ack ? packet.psn + 1 : packet.psn;
  // A requester takes no notice of a response that fits none of its requests.
  if (party_.at_tap && (packet.psn - next_ >= 0 || !history_.is_answered_by(packet))) return;
  if (end - next_ > 0) next_ = history_.stretch_read(end, true).value_or(next_);
  if (end - next_ > 0) gaps_.open(std::exchange(next_, end), end, sighting.evidence);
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
  lost_responses_.on_gap(missing, implied, sighting.evidence);
  return party_.at_tap ? missing : end;
}

void RequestStream::on_stray_response(const Sighting& sighting) {
  const std::uint32_t syndrome = sighting.packet.syndrome();
  if (syndrome <= aeth::ack || (rnr_ && rnr_->psn != sighting.packet.psn)) end_rnr_episode();
  // No resend will be seen to answer an earlier NAK.
  prompt_.reset();
  if (syndrome > aeth::ack) on_nak(sighting);
}

void RequestStream::on_nak(const Sighting& sighting) {
  const std::uint32_t syndrome = sighting.packet.syndrome();
  const bool copy = std::exchange(nak_fingerprint_, sighting.fingerprint) == sighting.fingerprint;
  if (copy && !party_.at_tap && (started_ || syndrome >= aeth::sequence_nak)) return;
  if (syndrome > aeth::sequence_nak)
    on_fatal_nak(sighting);
  else if (syndrome == aeth::sequence_nak)
    on_sequence_nak(sighting);
  else if (syndrome < aeth::reserved)
    on_rnr_nak(sighting);
}

void RequestStream::on_progress(Psn end, Time now) {
  oldest_ = end;
  start_is_certain_ = true;
  timer_start_ = now;
  retry_count_ = 0;
  rnr_retry_count_ = 0;
  // What followed a refused packet was dropped, so its resend is still due to the RNR NAK.
  if (prompt_ != Cause::rnr || oldest_ == next_) prompt_.reset();
  gaps_.on_acknowledged(end);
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
  if (gaps_.on_nak(psn) || (sent != nullptr && sent->opaque)) return;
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
  end_rnr_episode();
  party_.report(judge_, rule::rnr_exhausted, sighting.evidence, party_.user,
                fmt::format("PSN {} was refused {} for lack of a receive buffer",
                            sighting.packet.psn.value(), counted(rnr_retry_count_, "time")));
  dead_ = true;
}

void RequestStream::on_fatal_nak(const Sighting& sighting) {
  const std::uint32_t syndrome = sighting.packet.syndrome();
  std::string request = fmt::format("PSN {}", sighting.packet.psn.value());
  if (const RequestHistory::Sent* sent = history_.find(sighting.packet.psn)) {
    request = fmt::format("{} with {}", opcode_name(sent->opcode), request);
    if (opcode_info(sent->opcode).verb != Verb::send)
      request +=
          fmt::format(" ({} bytes at {:#x}, R_Key {:#x})", sent->length, sent->address, sent->key);
  }
  party_.report(judge_, syndrome == aeth::access_nak ? rule::access_error : rule::remote_error,
                sighting.evidence, party_.user,
                fmt::format("{} is refused with NAK {:#x}", request, syndrome));
  // A requester that still misses an earlier response retries for that instead.
  dead_ = !party_.at_tap || sighting.packet.psn == oldest_;
}

void RequestStream::end_episode() {
  const std::optional<Episode> episode = std::exchange(episode_, std::nullopt);
  if (!episode || episode->cause == Cause::rnr) return;
  std::string resent =
      fmt::format("{} ({} bytes) sent again from PSN {}", counted(episode->packet_count, "packet"),
                  episode->byte_count, episode->from.value());
  if (episode->round_count > 1) resent += fmt::format(" in {} rounds", episode->round_count);
  if (episode->cause != Cause::timeout) {
    if (episode->cause == Cause::unseen_nak)
      resent += ", too soon for a timeout, so after a NAK that was not seen";
    else
      resent += episode->cause == Cause::nak ? " after a sequence NAK" : " after a lost response";
    party_.report(judge_, rule::go_back_n, episode->evidence, party_.network, resent);
    return;
  }
  const Time silence = std::max(episode->silence, ack_timeout(1) / 2);
  party_.report(judge_, rule::timeout, episode->evidence, party_.network,
                fmt::format("{} after {} of silence, which suggests timeout code {}", resent,
                            format_duration(episode->silence),
                            std::lround(std::log2(static_cast<double>(silence.count()) / 4096))));
}

void RequestStream::end_rnr_episode() {
  constexpr std::uint32_t storm_count = 3;
  if (const std::optional<RnrEpisode> rnr = std::exchange(rnr_, std::nullopt))
    party_.report(
        judge_, rule::rnr, rnr->evidence, party_.user,
        fmt::format("{}{} for PSN {}, with a wait of {}",
                    rnr->count >= storm_count ? "a storm of " : "", counted(rnr->count, "RNR NAK"),
                    rnr->psn.value(), format_duration(rnr->delay)));
}

void RequestStream::close(Time now, bool failed) {
  const Path& path = party_.path;
  Time timeout = ack_timeout(path.timeout_code);
  if (timeout == Time::zero() && episode_) timeout = episode_->silence;
  const bool timed_out =
      timeout != Time::zero() && now - timer_start_ >= timeout && prompt_ != Cause::rnr;
  const bool gave_up = party_.at_tap ? failed && (timed_out || (prompt_ && prompt_ != Cause::rnr))
                                     : timed_out && retry_count_ != 0;
  gaps_.close();
  end_episode();
  end_rnr_episode();
  // With one direction captured, missing acknowledgements prove nothing, but the resends do.
  if (!std::exchange(dead_, true) && oldest_ != next_ && retry_count_ >= path.retry_count &&
      gave_up)
    party_.report(judge_, rule::retry_exhausted, latest_evidence_, party_.network,
                  fmt::format("PSN {} was sent {} and never acknowledged", oldest_.value(),
                              counted(retry_count_ + 1, "time")));
}

}  // namespace fabscope::roce
