#pragma once

#include "core/transports/roce/rules/episodes.h"

namespace fabscope::roce {

/// How one requester's PSNs and the answers to them are followed, wherever they are seen. What a
/// gap, a NAK or a resend proves depends on the place, and is left to a subclass.
class StreamFollower : Immovable {
 public:
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] Psn next() const { return next_; }
  [[nodiscard]] bool expects(Psn psn) const { return started_ && psn == next_; }

 protected:
  explicit StreamFollower(ObservedEndpoint& endpoint) : endpoint_(endpoint), history_(endpoint) {}

  /// A new request passes over the PSNs from `next_` on.
  virtual void on_skip(const ObservedPacket& seen) = 0;
  virtual void on_sequence_nak(Psn psn, Time time, const Evidence& evidence) = 0;
  virtual void on_rnr_nak(const ObservedPacket& seen) = 0;
  virtual void on_fatal_nak(const ObservedPacket& seen) = 0;
  virtual void report_episode(ResendEpisode& episode) = 0;

  /// Records a request from `next_` on.
  void add_new(const ObservedPacket& seen);
  /// Takes from a response how many PSNs the READs before it use.
  void measure_reads(const Packet& response);
  /// Only its own response completes a READ or atomic. If this one passes over such a request,
  /// gives the first PSN that is missing and the end of those passed over.
  [[nodiscard]] std::optional<std::pair<Psn, Psn>> passed_over(const Packet& response) const;
  void on_nak(const ObservedPacket& seen);

  /// The PSN that follows those of the latest request.
  [[nodiscard]] std::optional<Psn> after_latest() const;
  [[nodiscard]] bool steps_back(Psn psn) const;
  /// Ends the episode if it has another cause or first PSN than that round.
  void end_other_episode(const ResendEpisode& round);
  /// Adds a round to the episode, or begins one with it.
  void add_round(const ResendEpisode& round);
  void end_episode();

  ObservedEndpoint& endpoint_;
  RequestHistory history_;
  bool started_ = false;
  bool dead_ = false;
  Psn oldest_;                 ///< The first that is not acknowledged.
  Psn next_;                   ///< After the highest that was sent.
  std::optional<Psn> latest_;  ///< Of the latest request.
  Evidence latest_evidence_;
  std::unique_ptr<ResendEpisode> episode_;
};

}  // namespace fabscope::roce
