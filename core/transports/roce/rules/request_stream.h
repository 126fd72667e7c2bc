#pragma once

#include "core/transports/roce/rules/link_troubles.h"
#include "core/transports/roce/rules/stream_follower.h"

namespace fabscope::roce {

/// Follows a stream at the requester's own port, and tells why packets were sent again. That shows
/// exactly what the device sent and received, so that silence and timing can be held against it.
class RequestStream final : public StreamFollower {
 public:
  RequestStream(ObservedEndpoint& endpoint, const LinkTroubles& troubles)
      : StreamFollower(endpoint), troubles_(troubles) {}

  /// The first PSN is known from the connection's set-up.
  void start_at(Psn psn);
  /// The two ends were given different first PSNs, which explains any number of retries.
  void excuse_retries() { are_retries_excused_ = true; }
  void on_request(const ObservedPacket& seen);
  void on_response(const ObservedPacket& seen);
  /// Some tap has seen a packet arrive damaged. If it is this stream's, it was not lost as well.
  void on_damaged(const Packet& packet, ByteView frame, bool arrives_here);
  /// A request has completed with that status.
  void on_completion(const Event& event, Status status);
  /// Decides what is still open. `failed` says that the queue pair has just gone into error.
  void close(Time now, bool failed);

 private:
  void on_skip(const ObservedPacket& seen) override;
  void on_sequence_nak(Psn psn, Time time, const Evidence& evidence) override;
  void on_rnr_nak(const ObservedPacket& seen) override;
  void on_fatal_nak(const ObservedPacket& seen) override;
  void report_episode(ResendEpisode& episode) override { episode.report(endpoint_); }

  void begin_round(const ObservedPacket& seen);
  /// Reports the `count`th retry without progress, if it is the first that nothing explains.
  void check_budget(std::uint32_t count, Time now, const Evidence& evidence);
  void report_lost_response(Psn psn, const Evidence& evidence, std::string_view how);
  void on_progress(Psn end, Time now);
  void end_rnr_episode();

  const LinkTroubles& troubles_;
  std::uint64_t strikes_at_rest_ = 0;  ///< Those from before all was last acknowledged.
  std::uint64_t late_count_ = 0;       ///< Timeouts since then, for packets still on their way.
  bool is_over_budget_ = false;
  bool are_retries_excused_ = false;
  Time timer_start_{};           ///< When the requester's ACK timer would last have been started.
  std::optional<Cause> prompt_;  ///< The NAK or gap that the next resend will answer.
  Time prompt_time_{};
  Time rnr_until_{};
  Psn refused_;  ///< By the latest RNR NAK.
  std::uint32_t retry_count_ = 0;
  std::uint32_t rnr_retry_count_ = 0;
  std::optional<RnrEpisode> rnr_;
  std::optional<Psn> lost_response_;  ///< The latest that was reported.
  bool response_damaged_ = false;     ///< Since the latest progress.
};

}  // namespace fabscope::roce
