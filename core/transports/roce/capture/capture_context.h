#pragma once

#include <deque>
#include <set>

#include "core/transports/roce/capture/coverage.h"
#include "core/transports/roce/rules/facts.h"

namespace fabscope::roce {

/// What holds for a whole capture, and the recent packets that could not be given to a stream but
/// may explain what happens in one.
class CaptureContext {
 public:
  struct Nak {
    Address source;
    Address destination;
    Psn psn;
    Time time{};
    std::uint32_t syndrome = 0;
    Evidence evidence;
    /// The end that it was sent to, as long as its loss has not been reported.
    std::optional<ObservedEndpoint> unreported;
  };

  CaptureContext(const Judge& reporter, const State& objects, const Facts& facts)
      : judge(reporter), state(objects), facts_(facts) {}

  [[nodiscard]] ObjectId network() const { return facts_.network; }

  /// "the capture point", with its name if it is one of several.
  [[nodiscard]] std::string point_text(ObjectId point) const;

  /// Whether a packet with the same headers as an earlier one comes soon enough to be its copy.
  [[nodiscard]] bool may_be_copy(const ObservedPacket& seen, Time earlier,
                                 std::uint64_t file) const;

  void add_damaged(const ObservedPacket& seen);
  /// Whether damaged packets since then account for the PSNs from `first` up to `end` of the flow
  /// from `path.local` to `path.remote_qpn`.
  [[nodiscard]] bool was_damaged(const Path& path, Psn first, Psn end, Time since) const;

  /// For a NAK that may be meant for another stream than the one that got it.
  void add_nak(const ObservedPacket& seen, std::optional<ObservedEndpoint> unreported);
  /// The NAK that a resend of `psn` on that path answers. Reporting the loss falls to the caller.
  std::optional<Nak> claim_nak(const Path& path, Psn psn, Time now);
  /// The NAK for `psn` on that path proves to be about no loss.
  void withdraw_nak(const Path& path, Psn psn);

  /// A DREQ for that queue pair of its destination.
  void add_disconnect(const ObservedPacket& seen, Qpn qpn);
  /// When either end of the endpoint's connection asked to close it.
  [[nodiscard]] std::optional<Time> disconnect_time(const ObservedEndpoint& endpoint) const;

  /// Reports the losses that no stream has claimed.
  void finish();

  const Judge& judge;
  const State& state;
  bool lossless = false;
  bool mirrored = false;        ///< Some packet has been seen twice.
  bool interleaved = false;     ///< Files overlap in time, and may show one packet at two places.
  bool has_points = false;      ///< Such places were told apart, and times were moved to one clock.
  bool misses_packets = false;  ///< It has gaps that the network did not cause.
  bool cuts_answers = false;    ///< It cuts acknowledgements before they can be told from NAKs.
  bool has_ended = false;
  Coverage coverage;
  /// The source and destination of each flow of responses that has found no requests.
  std::multiset<std::pair<Address, Address>> unpaired_answers;

 private:
  struct Damaged {
    Address source;
    Address destination;
    Qpn dest_qp{};
    Psn psn;
    Time time{};
    bool may_be_read = false;
  };
  static constexpr std::size_t capacity = 256;

  void drop_oldest_nak();

  const Facts& facts_;
  std::deque<Damaged> damaged_;
  std::deque<Nak> naks_;
  std::map<std::tuple<Address, Address, Qpn>, Time> disconnects_;
};

/// Whether the first IPv4 id was given out shortly before the second.
[[nodiscard]] inline bool id_precedes(std::optional<std::uint16_t> one,
                                      std::optional<std::uint16_t> other) {
  constexpr std::uint16_t reach = 1024;
  return one && other && one != other && static_cast<std::uint16_t>(*other - *one) < reach;
}

}  // namespace fabscope::roce
