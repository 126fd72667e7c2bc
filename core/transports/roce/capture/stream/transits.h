#pragma once

#include <deque>
#include <map>

#include "core/transports/roce/capture/capture_context.h"

namespace fabscope::roce {

/// Where the packets of one stream went missing, for a path that was captured at several points. A
/// capture may miss a packet too, so that counts as a loss only once the connection reacts.
class Transits {
 public:
  /// Consecutive requests that vanished between the same two points.
  struct Loss {
    Psn first;
    Psn end;
    Evidence evidence;
    std::string place;
  };

  Transits(const CaptureContext& context, const ObservedEndpoint& endpoint)
      : context_(context), endpoint_(endpoint) {}

  // These take only packets that are `tracked`.
  void on_request(const ObservedPacket& seen, const TrackedPacket& tracked);
  /// Returns false if the requester never hears of it.
  bool on_response(const ObservedPacket& seen, const TrackedPacket& tracked);

  /// Those from `first` up to `end` that have not been taken before.
  std::vector<Loss> take_losses(Psn first, Psn end);
  /// Whether a NAK for that PSN is due to a loss between the points, to damage or to reordering.
  [[nodiscard]] bool explains_nak(Psn psn) const;
  /// "after the capture point of b.pcap": for a request that no point lacks.
  [[nodiscard]] std::string request_place(Psn psn) const;
  /// Where the response with that PSN was lost. `was_seen` says that the requester's point has it.
  [[nodiscard]] std::string response_place(Psn psn, bool was_seen) const;
  /// What went missing of the requests from `first` up to `end`, or of their answers, as the end of
  /// a message. It may be empty.
  std::string explain_resend(Psn first, Psn end);

  /// "its answers are in b.pcap but not in a.pcap", if so it is for the PSNs from `psn` on.
  [[nodiscard]] std::string missing_answers_text(Psn psn) const;
  /// Why `try_count` tries of the PSNs from `first` up to `end` had no answer, or nothing.
  [[nodiscard]] std::string cause_text(Psn first, Psn end, std::uint32_t try_count,
                                       bool was_answered) const;
  /// Until when a further try would have been seen.
  [[nodiscard]] Time watched_until() const;

 private:
  struct Mishap {
    TrackedPacket packet;
    Psn psn;
    Evidence evidence;
    Time time{};
    std::uint32_t count = 1;  ///< Of a request: its latest transmissions that went missing.
    bool is_taken = false;
  };
  static constexpr std::size_t capacity = 1024;

  /// The requests from `first` up to `end` whose latest transmission did not reach the last point.
  [[nodiscard]] std::vector<const Mishap*> missing_requests(Psn first, Psn end) const;
  /// The responses for the PSNs from `psn` on that did not reach the last point.
  [[nodiscard]] std::vector<const Mishap*> missing_answers(Psn psn) const;
  [[nodiscard]] std::string blockage_text(std::span<const Mishap* const> mishaps,
                                          const Address& source, const Address& destination) const;

  const CaptureContext& context_;
  const ObservedEndpoint& endpoint_;
  std::map<std::uint32_t, Mishap> requests_;  ///< By PSN.
  std::deque<Psn> request_order_;
  std::deque<Mishap> responses_;
  TrackedPacket latest_request_;
  TrackedPacket latest_arrival_;  ///< Of the requests that reached the last point.
  TrackedPacket latest_response_;
  bool loses_responses_ = false;  ///< The latest was lost.
};

}  // namespace fabscope::roce
