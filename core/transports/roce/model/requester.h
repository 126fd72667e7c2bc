#pragma once

#include "core/transports/roce/model/work_queues.h"

namespace fabscope::roce {

/// The sending half of a reliable connection: segmentation, acknowledgement and resending.
class Requester : Immovable {
 public:
  static constexpr std::int32_t window_size = 128;
  static constexpr std::int32_t ack_request_interval = 64;

  Requester(Channel& channel, Psn first);

  /// Sends as much as the work queue and the window allow.
  void pump();
  void on_response(const Packet& packet);
  /// Completes all that is outstanding as flushed, and sends no more.
  void flush();
  /// The ring of unacknowledged PSNs. It is halted while the peer is not ready, and stays full
  /// while a READ reaches beyond it.
  [[nodiscard]] Subject window() const { return window_; }

 private:
  struct Request {
    WorkRequest work;
    Bytes payload;
    Psn first;
    Psn end;
    std::size_t stored = 0;  ///< Of a READ's or atomic's answer.
  };

  bool fetch();
  [[nodiscard]] const Request& request_at(Psn psn) const;
  /// Sends the packet at the cursor, and moves that past the PSNs that it uses.
  void transmit(const Request& request);
  [[nodiscard]] Outgoing packet_of(const Request& request, Psn psn) const;
  void show_sent();
  [[nodiscard]] bool answers(const Packet& packet, const Request& request) const;
  /// The first PSN before `end` whose own response is still awaited, or else `end`.
  [[nodiscard]] Psn first_awaited(Psn end) const;
  void take_data(const Packet& packet);
  void acknowledge_before(Psn end);
  void complete(Status status, std::optional<std::size_t> stored = std::nullopt);
  void abort(Status status);
  void retry();
  void wait_for_receiver(Psn refused, std::uint32_t timer_code);
  void on_timer();
  void restart_timer();
  [[nodiscard]] Psn oldest() const { return Psn(acknowledged_.value()); }

  Channel& channel_;
  Subject window_;
  RingPointer sent_;
  RingPointer acknowledged_;
  Psn next_;
  Psn cursor_;   ///< The next PSN to put on the wire; behind `next_` during a resend.
  Psn refused_;  ///< By the latest RNR NAK.
  std::deque<Request> requests_;
  std::size_t awaiting_count_ = 0;  ///< Of the requests that are READs or atomics.
  std::uint64_t fetched_count_ = 0;
  std::uint64_t completed_count_ = 0;
  std::uint32_t retries_used_ = 0;
  std::uint32_t rnr_retries_used_ = 0;
  bool resending_ = false;
  bool waiting_for_receiver_ = false;
  bool fetch_failed_ = false;
  bool stopped_ = false;
  Timer timer_;  ///< The ACK timeout, or the wait after an RNR NAK; never both.
};

}  // namespace fabscope::roce
