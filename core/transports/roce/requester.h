#pragma once

#include "core/transports/roce/work_queues.h"

namespace fabscope::roce {

/// The sending half of a reliable connection: segmentation, acknowledgement and resending.
class Requester : Pinned {
 public:
  static constexpr std::int32_t window_size = 128;
  static constexpr std::int32_t ack_request_interval = 64;

  Requester(Channel& channel, Psn first);

  /// Sends as much as the work queue and the window allow.
  void pump();
  void on_response(const Packet& packet);
  /// Completes all that is outstanding as flushed, and sends no more.
  void flush();
  /// The ring of unacknowledged PSNs. It is halted while the peer is not ready.
  [[nodiscard]] Subject window() const { return window_; }

 private:
  struct Request {
    Bytes payload;
    Psn first;
    Psn end;
  };

  bool fetch();
  void transmit(Psn psn);
  void acknowledge_before(Psn end);
  void complete(Status status);
  void abort(Status status);
  void retry();
  void wait_for_receiver(std::uint32_t timer_code);
  void on_timer();
  void restart_timer();
  [[nodiscard]] Psn oldest() const { return Psn(acknowledged_.value()); }
  [[nodiscard]] Psn next() const { return Psn(sent_.value()); }

  Channel& channel_;
  Subject window_;
  RingPointer sent_;
  RingPointer acknowledged_;
  Psn cursor_;  ///< The next PSN to put on the wire; behind `sent_` during a resend.
  std::deque<Request> requests_;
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
