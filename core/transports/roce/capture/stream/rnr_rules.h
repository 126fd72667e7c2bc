#pragma once

#include "core/transports/roce/capture/capture_context.h"
#include "core/transports/roce/rules/episodes.h"

namespace fabscope::roce {

/// The RNR NAKs of one stream in a capture, and whether the requester heeds them. Any of them may
/// have been lost after the capture point.
class RnrRules {
 public:
  RnrRules(const CaptureContext& context, const ObservedEndpoint& endpoint)
      : context_(context), endpoint_(endpoint) {}

  void on_nak(const ObservedPacket& seen);
  /// Returns true if it is only the packet behind the refused one that draws this NAK.
  bool on_sequence_nak(Psn psn);
  /// The requester begins to resend. `timer_explains` says that its ACK timeout may be why.
  void on_resend(Psn psn, const Evidence& evidence, Time now, bool timer_explains);
  /// Ends the episode if the refused packet is before `acknowledged`.
  void on_progress(Psn acknowledged) {
    if (episode_ && acknowledged - episode_->psn > 0) end_episode();
  }
  /// Takes over from the rules that heard this stream's responses before they were paired.
  void adopt(RnrRules& other);
  /// With `is_last_word`, an RNR NAK that nothing follows is how the connection ended.
  void close(Time now, bool is_last_word);

  /// Whether a packet has been refused, and not accepted since.
  [[nodiscard]] bool is_open() const { return episode_ != nullptr; }
  [[nodiscard]] bool awaits_resend() const { return episode_ && refused_at_; }
  /// Whether a resend now would be before its time.
  [[nodiscard]] bool is_waiting(Time now) const {
    return refused_at_ && episode_ && now - *refused_at_ < episode_->delay * 9 / 10;
  }

 private:
  void end_episode();

  const CaptureContext& context_;
  const ObservedEndpoint& endpoint_;
  std::unique_ptr<RnrEpisode> episode_;
  Evidence latest_;
  Time latest_time_{};
  Time longest_pause_{};            ///< Between two RNR NAKs of the episode.
  std::optional<Time> refused_at_;  ///< Until the resend.
  bool sequence_nak_followed_ = false;
  std::uint32_t wait_count_ = 0;
  std::uint32_t early_run_ = 0;  ///< Early resends in a row.
  std::uint32_t early_count_ = 0;
  bool too_soon_reported_ = false;
};

}  // namespace fabscope::roce
