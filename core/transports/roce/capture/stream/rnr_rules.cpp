#include "core/transports/roce/capture/stream/rnr_rules.h"

#include "core/base/text.h"
#include "core/transports/roce/capture/stream/ending.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

void RnrRules::on_nak(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (episode_ && episode_->psn != packet.psn) end_episode();
  if (!episode_) episode_ = std::make_unique<RnrEpisode>(seen.evidence, packet.psn);
  longest_pause_ =
      episode_->count == 0 ? Time() : std::max(longest_pause_, seen.time - latest_time_);
  latest_time_ = seen.time;
  episode_->delay = rnr_delay(packet.syndrome());
  ++episode_->count;
  extend(episode_->evidence, seen.evidence);
  latest_ = seen.evidence;
  if (refused_at_) return;
  refused_at_ = seen.time;
  sequence_nak_followed_ = false;
}

bool RnrRules::on_sequence_nak(Psn psn) {
  if (!episode_ || episode_->psn != psn) return false;
  sequence_nak_followed_ = true;
  return true;
}

void RnrRules::on_resend(Psn psn, const Evidence& evidence, Time now, bool timer_explains) {
  using std::chrono::microseconds;
  const std::optional<Time> refused_at = std::exchange(refused_at_, std::nullopt);
  // If the capture missed the start of a round, the rest of it follows the next RNR NAK.
  if (!episode_ || !refused_at || psn != episode_->psn || now <= *refused_at) return;
  const Time early = episode_->delay - (now - *refused_at);
  // A host stamps a packet when its interrupt comes round to it.
  const Time jitter = context_.lossless && !context_.has_points
                          ? microseconds(2)
                          : std::max<Time>(microseconds(100), episode_->delay / 10);
  if (early <= jitter || context_.interleaved) {
    early_run_ = 0;
    const std::uint32_t limit = endpoint_.path.rnr_retry;
    if (!timer_explains && ++wait_count_ == limit + 1 && limit != unlimited_rnr_retry)
      endpoint_.report(rule::retry_limit, evidence, endpoint_.device,
                       "{} resends PSN {} after {}, but the limit is {}",
                       endpoint_.path.local.text(), episode_->psn.value(),
                       counted(wait_count_, "RNR NAK"), limit);
    return;
  }
  ++early_count_;
  // A requester that missed the RNR NAK rightly heeds its timer or the sequence NAK, but it will
  // not miss every one.
  const bool excused =
      (timer_explains || sequence_nak_followed_) && ++early_run_ < (context_.lossless ? 2U : 3U);
  if (!excused && !std::exchange(too_soon_reported_, true))
    endpoint_.report(rule::rnr_too_soon, evidence, endpoint_.device,
                     "{} resends PSN {} {} before the RNR timer ends", endpoint_.path.local.text(),
                     episode_->psn.value(), format_duration(early));
}

void RnrRules::adopt(RnrRules& other) {
  if (episode_) return;
  episode_ = std::move(other.episode_);
  latest_ = other.latest_;
  latest_time_ = other.latest_time_;
  longest_pause_ = other.longest_pause_;
}

void RnrRules::end_episode() {
  if (const auto episode = std::exchange(episode_, nullptr))
    episode->report(endpoint_, early_count_ == 0
                                   ? ""
                                   : fmt::format("; resent earlier than the timer allows {}",
                                                 counted(early_count_, "time")));
  refused_at_.reset();
  wait_count_ = early_run_ = early_count_ = 0;
  too_soon_reported_ = false;
}

void RnrRules::close(Time now, bool is_last_word) {
  const auto episode = awaits_resend() ? std::optional(*episode_) : std::nullopt;
  end_episode();
  if (!episode || !is_last_word) return;
  const std::uint32_t limit = endpoint_.path.rnr_retry;
  if (limit != unlimited_rnr_retry && episode->count > limit) {
    episode->report_exhaustion(
        endpoint_, latest_, episode->count,
        fmt::format(". The RNR retry count is {}, so the requester gave up with status 13", limit));
    return;
  }
  // With no limit known, only a resend that stays away shows that there was one. A requester that
  // has missed the RNR NAK waits for its ACK timeout instead.
  const Time silence = now - latest_time_;
  const Time wait = std::min(std::max(episode->delay, longest_pause_), max_time / 4);
  Time margin =
      episode->count > 1 ? std::min(wait, patience_of(endpoint_)) : patience_of(endpoint_);
  // A requester without a limit stops only when its program does, so a missed round is likelier.
  if (episode->count > unlimited_rnr_retry || context_.misses_packets)
    margin = std::chrono::seconds(1);
  const Time due = std::max(2 * wait, ack_timeout(endpoint_.path.timeout_code)) + margin;
  if (silence < due || (episode->count == 1 && context_.misses_packets)) {
    endpoint_.report(
        rule::unanswered, latest_, endpoint_.peer,
        "PSN {} was refused {} for lack of a receive buffer, and the capture ends {} later. It "
        "cannot show whether the requester recovered or gave up: capture for longer",
        episode->psn.value(), counted(episode->count, "time"), format_duration(silence));
    return;
  }
  const bool may_be_limit = !endpoint_.path.send_psn && episode->count <= unlimited_rnr_retry;
  episode->report_exhaustion(
      endpoint_, latest_, episode->count,
      fmt::format("; then nothing followed for the {} that the capture went on. {}",
                  format_duration(silence),
                  may_be_limit ? fmt::format("So the requester seems to have given up with status "
                                             "13, at an RNR retry count of {}",
                                             episode->count - 1)
                               : "It never recovered, and its queue pair seems to be closed"));
}

}  // namespace fabscope::roce
