#pragma once

#include "core/transports/roce/gaps.h"
#include "core/transports/roce/lost_responses.h"
#include "core/transports/roce/request_history.h"

namespace fabscope::roce {

/// Follows one requester's PSNs and the answers to them, and tells why packets were sent again.
class RequestStream : Pinned {
 public:
  RequestStream(const Judge& judge, Party& party)
      : judge_(judge),
        party_(party),
        history_(judge, party),
        gaps_(judge, party),
        lost_responses_(judge, party) {}

  /// The first PSN is known from the connection's set-up.
  void start_at(Psn psn);
  void on_request(const Sighting& sighting);
  void on_response(const Sighting& sighting);
  /// A response whose request is not in the capture, or cannot be told. A NAK speaks for itself.
  void on_stray_response(const Sighting& sighting);
  /// True for a request that can only belong to a later connection with the same QP number.
  [[nodiscard]] bool is_from_successor(const Sighting& sighting) const;
  [[nodiscard]] bool started() const { return started_; }
  /// Decides what is still open. `failed` says that the queue pair has just gone into error.
  void close(Time now, bool failed);

 private:
  enum class Cause : std::uint8_t { timeout, nak, unseen_nak, rnr, lost_response };

  /// Packets sent again for one cause, up to the next progress: one finding.
  struct Episode {
    Cause cause = Cause::timeout;
    Evidence evidence;
    Psn from;
    Time silence{};
    std::uint64_t round_count = 0;
    std::uint64_t packet_count = 0;
    std::uint64_t byte_count = 0;

    void add(const Packet& packet) {
      ++packet_count;
      byte_count += packet.payload_size;
    }
  };
  struct RnrEpisode {
    Evidence evidence;
    Psn psn;
    Time delay{};
    std::uint32_t count = 0;
  };

  void on_new(const Sighting& sighting);
  void on_old(const Sighting& sighting);
  void begin_round(const Sighting& sighting);
  [[nodiscard]] Cause unprompted_cause(Time silence) const;
  /// Says whether a resent packet shows that a response was lost, and reports that.
  bool follows_lost_response(const Sighting& sighting);
  /// How far a response takes the stream. Only its own response completes a READ or atomic.
  Psn reach_of(const Sighting& sighting, Psn end);
  /// The last PSN that the latest request uses.
  [[nodiscard]] std::optional<Psn> latest_end() const;
  void on_nak(const Sighting& sighting);
  void on_progress(Psn end, Time now);
  void on_sequence_nak(const Sighting& sighting);
  void on_rnr_nak(const Sighting& sighting);
  void on_fatal_nak(const Sighting& sighting);
  void end_episode();
  void end_rnr_episode();
  [[nodiscard]] bool is_mirror_duplicate(const Sighting& sighting) const;

  const Judge& judge_;
  Party& party_;
  RequestHistory history_;
  Gaps gaps_;
  LostResponses lost_responses_;
  bool started_ = false;
  bool start_is_certain_ = false;  ///< From the set-up or an acknowledgement, not a first sight.
  bool dead_ = false;
  Psn oldest_;                 ///< The first that is not acknowledged.
  Psn next_;                   ///< After the highest that was sent.
  std::optional<Psn> latest_;  ///< Of the latest request.
  Evidence latest_evidence_;
  Time latest_time_{};
  Time timer_start_{};           ///< When the requester's ACK timer would last have been started.
  std::optional<Cause> prompt_;  ///< The NAK or gap that the next resend will answer.
  Time prompt_time_{};
  Time rnr_until_{};
  Psn refused_;  ///< By the latest RNR NAK.
  std::uint32_t retry_count_ = 0;
  std::uint32_t rnr_retry_count_ = 0;
  std::optional<Episode> episode_;
  /// Packets that filled a gap unasked: the start of an episode, if a resend follows.
  std::optional<Episode> fillers_;
  /// Of the latest NAK, until a request follows it.
  std::optional<std::uint32_t> nak_fingerprint_;
  std::optional<RnrEpisode> rnr_;
};

}  // namespace fabscope::roce
