#include "core/transports/roce/rules/stream_follower.h"

namespace fabscope::roce {

void StreamFollower::add_new(const ObservedPacket& seen) {
  const Psn psn = seen.packet.psn;
  if (psn != next_) next_ = history_.stretch_read(psn, false).value_or(next_);
  if (psn != next_) on_skip(seen);
  next_ = history_.add(seen, psn == next_);
}

void StreamFollower::measure_reads(const Packet& response) {
  history_.learn_mtu(response);
  if (const auto read_end = history_.settle_read(); read_end && *read_end - next_ > 0)
    next_ = *read_end;
}

std::optional<std::pair<Psn, Psn>> StreamFollower::passed_over(const Packet& response) const {
  const Psn implied =
      response.info.verb == Verb::acknowledge ? response.acknowledged_end() : response.psn;
  const Psn missing = history_.first_awaiting_data(oldest_, implied);
  return missing == implied ? std::nullopt : std::optional(std::pair(missing, implied));
}

void StreamFollower::on_nak(const ObservedPacket& seen) {
  const std::uint32_t syndrome = seen.packet.syndrome();
  if (syndrome == aeth::sequence_nak)
    on_sequence_nak(seen.packet.psn, seen.time, seen.evidence);
  else if (syndrome < aeth::reserved)
    on_rnr_nak(seen);
  else
    on_fatal_nak(seen);
}

std::optional<Psn> StreamFollower::after_latest() const {
  if (!latest_) return std::nullopt;
  const RequestHistory::Sent* sent = history_.find(*latest_);
  return sent == nullptr ? *latest_ + 1 : sent->end;
}

bool StreamFollower::steps_back(Psn psn) const { return psn - after_latest().value_or(psn) < 0; }

void StreamFollower::end_other_episode(const ResendEpisode& round) {
  if (episode_ && (episode_->cause != round.cause || episode_->from != round.from)) end_episode();
}

void StreamFollower::add_round(const ResendEpisode& round) {
  if (episode_) {
    episode_->packet_count += round.packet_count;
    episode_->byte_count += round.byte_count;
  } else {
    episode_ = std::make_unique<ResendEpisode>(round);
  }
  ++episode_->round_count;
}

void StreamFollower::end_episode() {
  if (const auto episode = std::exchange(episode_, nullptr)) report_episode(*episode);
}

}  // namespace fabscope::roce
