#pragma once

#include "core/transports/roce/capture/stream/ending.h"
#include "core/transports/roce/capture/stream/gaps.h"
#include "core/transports/roce/capture/stream/lost_responses.h"
#include "core/transports/roce/capture/stream/response_rules.h"
#include "core/transports/roce/capture/stream/rnr_rules.h"
#include "core/transports/roce/capture/stream/transits.h"
#include "core/transports/roce/rules/stream_follower.h"

namespace fabscope::roce {

/// Follows one requester's PSNs and the answers to them in a capture, and tells why packets were
/// sent again. The capture was taken anywhere on the way and may miss or repeat packets, so most
/// conclusions wait for what comes next.
class ObservedStream final : public StreamFollower {
 public:
  ObservedStream(CaptureContext& context, ObservedEndpoint& endpoint)
      : StreamFollower(endpoint),
        context_(context),
        gaps_(context, endpoint),
        lost_responses_(context, endpoint),
        responses_(context, endpoint, history_),
        rnr_(context, endpoint) {}

  /// The first PSN is known from the connection's set-up.
  void start_at(Psn psn);
  /// Returns false for a mirror's copy.
  bool on_request(const ObservedPacket& seen);
  /// Before the stream has started, these are responses whose requests are not in the capture or
  /// cannot be told. A NAK then speaks for itself.
  void on_response(const ObservedPacket& seen);
  /// Takes over from the stream that heard its responses before they were paired.
  void adopt(ObservedStream& strays, const std::optional<StrayAnswer>& latest);
  /// The responses so far were another connection's.
  void forget_answers();
  /// If the response shows that what looked like a resend of everything is a new connection with
  /// the same numbers, closes this one and gives the PSN at which the new one goes on.
  std::optional<Psn> yield_to_successor(const ObservedPacket& response);
  /// At the end of the capture, a stream that was never paired takes an unpaired flow that may have
  /// answered it, and failing that, one that insists on a PSN that it never sent.
  void take_answer(StrayAnswers& strays);
  void take_foreign_answer(StrayAnswers& strays);
  /// Its responses go to another stream from now on.
  void retire() { dead_ = true; }
  /// Decides what is still open.
  void close(Time now);

  [[nodiscard]] bool is_answered() const { return answered_; }
  [[nodiscard]] bool has_resent() const { return tries_ != nullptr; }
  /// True for a request that can only belong to a later connection with the same QP number.
  [[nodiscard]] bool is_from_successor(const ObservedPacket& seen) const;

 private:
  /// No requester takes this long to answer a NAK, and no packet is this late.
  static constexpr Time longest_reaction = std::chrono::milliseconds(30);
  /// No window is this wide.
  static constexpr std::int32_t largest_gap = 1 << 16;
  /// No packet overtakes more than this.
  static constexpr std::int32_t deepest_reordering = 128;
  /// No adapter's timer is quicker than this.
  static constexpr Time shortest_timeout = ack_timeout(5) * 9 / 10;

  /// The NAK that the next resend will answer.
  struct Prompt {
    Cause cause = Cause::nak;
    Psn psn;
    Psn end;  ///< The responder drops all up to here.
    Time time{};
    /// Of a sequence NAK whose loss is still to be reported. An RNR NAK may yet explain it.
    std::optional<Evidence> loss;
    std::string place;  ///< Of that loss, where there are several capture points.
  };
  /// The requester has stepped back.
  struct Round {
    ResendEpisode episode;
    Time time{};
    Time stall{};
    bool is_late_packet = false;  ///< It begins with a packet not seen before.
    bool timer_fits = false;
    bool wants_data = false;
    std::optional<Time> response_asked;  ///< When, if it asks again for a response that was lost.
  };

  void on_skip(const ObservedPacket& seen) override;
  void on_sequence_nak(Psn psn, Time time, const Evidence& evidence) override;
  void on_rnr_nak(const ObservedPacket& seen) override;
  void on_fatal_nak(const ObservedPacket& seen) override;
  void report_episode(ResendEpisode& episode) override;

  [[nodiscard]] bool is_copy(const ObservedPacket& seen, const RequestHistory::Sent* sent) const;
  /// Whether the packet belongs to the latest round of resends, and has been overtaken in it.
  [[nodiscard]] bool trails_round(const ObservedPacket& seen,
                                  const RequestHistory::Sent* sent) const;
  /// Where a round begins whose first packet may have overtaken others.
  [[nodiscard]] Psn start_of_round(Psn psn) const;
  void join_round(Psn psn);
  void track(const ObservedPacket& seen);
  void report_placed_losses(Psn first);
  void uncover_gap(const ObservedPacket& seen);
  void on_new(const ObservedPacket& seen);
  void on_old(const ObservedPacket& seen, const RequestHistory::Sent* sent);
  void step_back(const ObservedPacket& seen, const RequestHistory::Sent* sent);
  Round describe_round(const ObservedPacket& seen, const RequestHistory::Sent* sent);
  [[nodiscard]] Cause cause_of(const Round& round, Time age) const;
  void claim_stray_nak(Psn psn, Time now);
  void begin_round(const Round& round);
  void check_retry_limit(const Round& round);
  void drop_possible_round();
  void on_stray_response(const ObservedPacket& seen);
  void on_progress(Psn end, Time now);
  void clear_prompt();
  void end_episode_if_over();
  void count_try(const Round& round);
  [[nodiscard]] bool is_sprayed() const { return late_count_ == 2; }
  [[nodiscard]] bool lacks_answers() const {
    return latest_ && !answered_ && !unreliable_ && !stray_answer_;
  }
  [[nodiscard]] const Tries* current_tries() const;
  /// Whether, after tries that had no answer, this request comes from a queue pair that was reset.
  [[nodiscard]] bool has_started_anew(const ObservedPacket& seen) const;
  [[nodiscard]] ReturnPath return_path() const;
  [[nodiscard]] Ending describe_ending(Time now) const;
  void check_last_message(Time now) const;

  CaptureContext& context_;
  Gaps gaps_;
  LostResponses lost_responses_;
  ResponseRules responses_;
  RnrRules rnr_;

  bool answered_ = false;  ///< Its responses are in the capture.
  bool unreliable_ = false;
  bool begins_whole_ = false;
  Psn first_;
  Time progress_time_ = -max_time;
  // Of the request with the highest PSN.
  Time newest_time_ = -max_time;
  std::optional<std::uint16_t> newest_ip_id_;
  bool ids_vary_ = false;
  bool ids_repeat_ = false;
  std::uint8_t late_count_ = 0;  ///< Of the packets that were overtaken, up to two.
  Psn newest_msn_;               ///< Of the response with the highest PSN.
  /// With the traffic as it would be, while a resend may be the start of a new connection.
  std::unique_ptr<ObservedEndpoint> as_successor_;

  // Of the latest request.
  std::uint32_t latest_header_crc_ = 0;
  ObjectId latest_point_ = ObjectId::none;
  Time latest_time_{};
  Seq answer_file_ = Seq::none;  ///< Of the latest response.

  // What only trouble needs lies elsewhere. A healthy connection then takes few lines of memory,
  // each of which is a cache miss when thousands take turns.
  std::unique_ptr<Prompt> prompt_;
  std::optional<Psn> lost_;  ///< The latest PSN that a sequence NAK named.
  /// One packet that steps back may only be late or a copy. The next one tells.
  std::unique_ptr<Round> possible_round_;
  bool episode_was_acknowledged_ = false;
  std::optional<Psn> recovery_end_;  ///< How far the requester was when it last missed a response.

  // The rounds from one PSN.
  std::optional<Psn> round_start_;
  Time round_time_ = -max_time;
  Time resend_time_ = -max_time;  ///< Of the latest packet in them.
  std::optional<std::uint16_t> resend_ip_id_;
  std::uint32_t retry_count_ = 0;
  std::uint32_t timeout_count_ = 0;
  std::unique_ptr<Tries> tries_;

  std::unique_ptr<Transits> transits_;  ///< While its path is captured at several points.
  /// One that fits its last requests, if it was never paired.
  std::unique_ptr<StrayAnswer> stray_answer_;
  std::unique_ptr<StrayAnswer> foreign_;  ///< An answer that names a PSN that was never seen.
};

}  // namespace fabscope::roce
