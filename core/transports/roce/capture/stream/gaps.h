#pragma once

#include "core/transports/roce/capture/capture_context.h"
#include "core/transports/roce/rules/episodes.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule capture_drop{
    "roce.capture-drop", Severity::note, "The capture misses packets that the peer received",
    "There is a gap in the PSNs, but it was never resent. The connection was fine; the capture "
    "tool or the mirror port dropped the packets."};
inline constexpr Rule reorder{
    "roce.reorder", Severity::warning, "Packets arrive out of order",
    "A gap in the PSNs was filled by packets not seen before, and the later ones were not resent. "
    "Most responders treat that as loss. Look for per-packet load balancing."};
}  // namespace rule

/// The PSNs of one stream that a capture skipped. What follows a gap tells whether the network lost
/// them, reordered them, or only the capture missed them.
class Gaps {
 public:
  Gaps(CaptureContext& context, const ObservedEndpoint& endpoint)
      : context_(context), endpoint_(endpoint) {}

  /// `seen` is the request or response that reveals it. Nothing before `since` fell into it.
  void open(Psn first, Psn end, const ObservedPacket& seen, Time since);
  /// The same for one that had been hidden. `ip_id` is that of some first transmission after it.
  void uncover(Psn first, Psn end, const Evidence& evidence, Time since,
               std::optional<std::uint16_t> ip_id);
  /// The responder asks for a packet from before the first in the capture.
  void open_before_start(Psn psn, const Evidence& evidence, std::optional<std::uint16_t> ip_id);
  /// A packet that was skipped has turned up.
  void fill(const ObservedPacket& seen);
  /// Whether this is a first transmission that comes even after its own resend.
  bool takes_late_original(const ObservedPacket& seen);
  /// The responder asked for `psn`. Returns true if that explains a gap.
  bool on_nak(Psn psn);
  /// The packets of that round, up to this one, were sent again. So those that filled a gap since
  /// it began were resends, unless their IP ids say otherwise.
  void on_resent(const ResendEpisode& round, const ObservedPacket& seen);
  /// A packet that filled a gap is sent again at once, so the first one was only late.
  void on_filler_resent(Psn psn);
  /// Decides the gaps before `acknowledged` that the requester, now at `sent`, has passed.
  void settle(Psn acknowledged, Psn sent) {
    if (!gaps_.empty()) settle_passed(acknowledged, sent);
  }
  /// Gives up the packet from before the start, if it is still neither sent nor `acknowledged`. It
  /// may never have existed.
  std::optional<Psn> withdraw_before_start(Psn acknowledged);
  void close(Psn acknowledged);

  /// Whether that packet came before the one that it should have followed.
  [[nodiscard]] bool came_early(Psn psn) const {
    return std::ranges::any_of(gaps_, [&](const Gap& gap) { return gap.filled && gap.end == psn; });
  }
  /// Whether the responder has acknowledged overtaken packets more than once, with no resend.
  [[nodiscard]] bool is_reordering_taken() const { return taken_count_ > 1; }
  [[nodiscard]] bool was_lost(Psn psn) const {
    return std::ranges::any_of(lost_, [&](const Gap& gap) { return gap.holds(psn); });
  }
  /// Whether the capture is known to have missed some of this stream.
  [[nodiscard]] bool capture_dropped() const { return capture_dropped_; }
  /// Reports a lost request. `how` follows "PSN 12 lost".
  void report_loss(Psn first, Psn end, const Evidence& evidence, std::string_view how) const;

  /// Adds to the stream's one finding about reordering. `how` follows "overtaken by later packets".
  void note_reorder(Psn first, Psn end, const Evidence& evidence, std::string_view how = {});

  bool ecn_is_off = false;

 private:
  struct Gap {
    Psn first;
    Psn end;
    Evidence evidence;
    Time since{};
    std::optional<std::uint16_t> ip_id;  ///< Of the request that revealed it.
    bool by_response = false;
    bool filled = false;
    bool filler_is_older = false;
    bool asked_for = false;
    bool original_came = false;
    bool before_start = false;
    ObjectId point = ObjectId::none;  ///< That has the packet which revealed it.
    Seq filled_at = Seq::none;

    [[nodiscard]] bool holds(Psn psn) const { return psn.is_within(first, end); }
  };
  struct Reordering {
    std::string first;  ///< The message about the earliest.
    Evidence evidence;
    Psn end;  ///< Of the latest.
    std::uint64_t packet_count = 0;
    std::uint64_t place_count = 0;
  };
  enum class Verdict : std::uint8_t { lost, overtaken, acknowledged, unknown };
  /// With no acknowledgements in the capture, gaps are settled once this many are open.
  static constexpr std::size_t capacity = 256;

  /// Makes a gap of its own of that PSN in one.
  std::vector<Gap>::iterator split(std::vector<Gap>::iterator gap, Psn psn);
  void settle_passed(Psn acknowledged, Psn sent);
  void settle_oldest(bool acknowledged);
  void hold_as_lost(const Gap& gap);
  void report(const Gap& gap, Verdict verdict);

  CaptureContext& context_;
  const ObservedEndpoint& endpoint_;
  std::vector<Gap> gaps_;
  std::vector<Gap> lost_;  ///< The latest, whose packets may yet prove to be only late.
  std::unique_ptr<Reordering> reordering_;
  std::uint32_t taken_count_ = 0;
  bool capture_dropped_ = false;
};

}  // namespace fabscope::roce
