#pragma once

#include <deque>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule psn_overlap{
    "roce.psn-overlap", Severity::error, "A requester uses a PSN that belongs to its READ",
    "A READ takes one PSN for each response: its length divided by the MTU, rounded up. The "
    "responder takes a request with one of those PSNs for a duplicate, and does not execute it."};
inline constexpr Rule resend_differs{
    "roce.resend-differs", Severity::error, "A resent packet differs from the first",
    "A resent SEND or WRITE keeps its opcode and payload. A resent READ advances its address by "
    "one MTU for each PSN and keeps its end."};
}  // namespace rule

/// The recent first transmissions of one stream. It checks how messages are cut into packets, and
/// that a resend repeats the original.
class RequestHistory {
 public:
  struct Sent {
    Psn psn;
    Psn end;
    std::uint32_t size = 0;
    std::uint32_t header_crc = 0;
    std::uint32_t payload_crc = 0;
    /// Of the message's RETH or AtomicETH.
    std::uint32_t key = 0;
    std::uint64_t address = 0;
    std::uint32_t length = 0;
    std::uint32_t target_checksum = 0;  ///< Of that header, if this packet has it.
    /// Of its latest transmission.
    Time time{};
    std::uint32_t latest_header_crc = 0;
    std::uint32_t latest_icrc = 0;
    std::uint32_t file = 0;
    std::uint8_t opcode = 0;
    bool opaque : 1 = false;  ///< Damaged, or cut within its headers: only its PSN is known.
    bool whole : 1 = false;   ///< All its payload was seen.
    bool has_target : 1 = false;
    bool guessed : 1 = false;  ///< A READ that was taken to reach up to the next packet seen.
    bool damaged : 1 = false;  ///< Its latest transmission was.
    bool resent : 1 = false;
    bool answered : 1 = false;  ///< By a response with its very PSN.
    bool asks_ack : 1 = false;
  };
  /// The requests that have no answer.
  struct Outstanding {
    std::uint32_t asking_count = 0;  ///< Of those that a responder has to answer.
    Psn asked_end;                   ///< After the last of these.
    bool resent = false;
    Time period{};  ///< From the first of their latest transmissions to the last.
    /// Of the payloads that they carry or ask for, and of those that are known to have arrived.
    std::uint32_t largest_size = 0;
    std::uint32_t largest_answered_size = 0;
  };

  explicit RequestHistory(ObservedEndpoint& endpoint) : endpoint_(endpoint) {}

  /// Records a new packet and returns the PSN that should follow it. `in_sequence` says that the
  /// one before it was seen.
  Psn add(const ObservedPacket& seen, bool in_sequence);
  /// Records a packet from before the newest, which `find` does not know or knows only as damaged.
  /// Returns the PSN that should follow it.
  Psn add_late(const ObservedPacket& seen);
  /// Does nothing unless `find` knows the PSN.
  void add_resend(const ObservedPacket& seen);
  /// Marks the packet that was last sent with that ICRC, or else the one with that PSN.
  void mark_damaged(std::uint32_t icrc, std::optional<Psn> psn);
  /// Tallies how long the response took, if it is the first to its request.
  void time_answer(const ObservedPacket& response);
  /// Keeps only a few of the packets before `oldest`, enough to recognise late copies.
  void forget_before(Psn oldest);
  /// False only if the packet can be seen to differ from the first with its PSN.
  [[nodiscard]] bool repeats(const Packet& packet, const Sent& original) const;
  [[nodiscard]] const Sent* find(Psn psn) const;
  /// Those from `oldest` up to `next`. It has none if they are more than any window holds, since
  /// such a requester gets answers that the capture does not see.
  [[nodiscard]] Outstanding outstanding(Psn oldest, Psn next) const;
  /// How far the requests may extend, where `next` rests on a guess of the MTU.
  [[nodiscard]] Psn reach(Psn next) const;
  [[nodiscard]] bool is_full() const { return sent_.size() >= capacity; }
  [[nodiscard]] bool ends_within_message() const {
    return !sent_.empty() && !opcode_info(sent_.back().opcode).ends_message();
  }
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
  /// If the packet shows that a READ was stretched over lost packets, takes that back, and gives
  /// the first of their PSNs and the end.
  std::optional<std::pair<Psn, Psn>> shrink_read(const Packet& packet);
  /// Reports a new request that has one of the PSNs of the READ before it, as that request or the
  /// READ's response shows. Returns true for such a request, and ends the READ before it.
  bool check_overlap(const ObservedPacket& seen);

 private:
  /// Well above any requester's window.
  static constexpr std::size_t capacity = 1024;

  [[nodiscard]] Sent record_of(const ObservedPacket& seen) const;
  /// The index of the first packet that ends after `psn`.
  [[nodiscard]] std::size_t position_of(Psn psn) const;
  Sent* edit(Psn psn);
  void check_segmentation(const ObservedPacket& seen, bool in_sequence);

  ObservedEndpoint& endpoint_;
  std::deque<Sent> sent_;
  bool read_unsettled_ = false;
  bool any_awaits_data_ = false;
  bool any_asks_ack_ = false;
  std::optional<std::uint64_t> write_remaining_;
};

}  // namespace fabscope::roce
