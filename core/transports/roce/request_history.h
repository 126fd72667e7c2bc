#pragma once

#include <deque>

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// The recent first transmissions of one stream. It checks how messages are cut into packets, and
/// that a resend repeats the original.
class RequestHistory {
 public:
  struct Sent {
    Psn psn;
    Psn end;
    std::uint8_t opcode = 0;
    bool opaque = false;  ///< Damaged, or cut within its headers: only its PSN is known.
    std::size_t size = 0;
    std::optional<std::uint32_t> checksum;
    /// Of the message's RETH or AtomicETH.
    std::uint64_t address = 0;
    std::uint32_t key = 0;
    std::uint64_t length = 0;
    std::uint32_t target_checksum = 0;  ///< Of that header, if this packet has it.
    /// Of its latest transmission.
    Time time{};
    std::uint32_t fingerprint = 0;
  };

  RequestHistory(const Judge& judge, Party& party) : judge_(judge), party_(party) {}

  /// Records a new packet and returns the PSN that should follow it. `in_sequence` says that the
  /// one before it was seen.
  Psn add(const Sighting& sighting, bool in_sequence);
  /// For a packet whose PSN `find` knows.
  void add_resend(const Sighting& sighting);
  /// False only if the packet can be seen to differ from the first with its PSN.
  [[nodiscard]] bool repeats(const Packet& packet, const Sent& original) const;
  [[nodiscard]] const Sent* find(Psn psn) const;

  /// The first PSN from `first` up to `end` that belongs to a READ or atomic, or else `end`.
  [[nodiscard]] Psn first_awaiting_data(Psn first, Psn end) const;
  /// Whether the response is of the kind and size that the request with its PSN asked for.
  [[nodiscard]] bool is_answered_by(const Packet& response) const;

  /// Takes the MTU from a First or Middle packet of either direction.
  void learn_mtu(const Packet& packet);
  /// A READ's span depends on the MTU. If the newest request is a READ made while that was unknown,
  /// and some MTU lets it end at `end`, or with `at_least` no earlier, gives its new end.
  std::optional<Psn> stretch_read(Psn end, bool at_least);
  /// Gives the end of such a READ once the MTU has become known.
  std::optional<Psn> settle_read();

 private:
  /// Well above any requester's window.
  static constexpr std::size_t capacity = 1024;

  void check_segmentation(const Sighting& sighting, bool in_sequence);

  const Judge& judge_;
  Party& party_;
  std::deque<Sent> sent_;
  bool read_unsettled_ = false;
  std::optional<std::uint64_t> write_remaining_;
};

}  // namespace fabscope::roce
