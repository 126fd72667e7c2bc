#pragma once

#include "core/transports/roce/rules/episodes.h"

namespace fabscope::roce {

/// The transmissions of the PSN that a requester last stepped back to, and the answers to them.
/// Without a connection manager, their pace is all that a capture shows of the ACK timeout.
class Tries {
 public:
  /// `wants_data` says that only a response with that very PSN will do.
  Tries(Psn psn, bool wants_data, bool was_answered)
      : psn_(psn), wants_data_(wants_data), ever_answered_(was_answered) {}

  /// `wait` is the time since the try before it. `has_gone_on` says that new requests came between.
  void on_resend(Time now, Time wait, Cause cause, bool has_gone_on);
  void on_response(const ObservedPacket& seen, bool is_progress);

  /// The packet that seemed to begin the tries had overtaken this one.
  void lower_to(Psn psn) { psn_ = psn; }

  [[nodiscard]] Psn psn() const { return psn_; }
  /// The first transmission counts too.
  [[nodiscard]] std::uint32_t count() const { return count_; }
  [[nodiscard]] Time latest() const { return latest_; }
  /// Whether the timer, and not a NAK, has caused any of them.
  [[nodiscard]] bool timed_out() const { return timeout_ != Time(); }
  /// The latest wait that the timer ended.
  [[nodiscard]] Time timeout() const { return timeout_; }
  /// How long the wait for a further try would be.
  [[nodiscard]] Time next_timeout() const;
  [[nodiscard]] bool ever_answered() const { return ever_answered_; }
  [[nodiscard]] bool latest_answered() const { return latest_answered_; }
  /// The timeouts that came after an answer had passed the capture point.
  [[nodiscard]] std::uint32_t unheard_count() const { return unheard_count_; }
  /// Whether this requester sends new requests while it has no answer.
  [[nodiscard]] bool goes_on_unanswered() const { return goes_on_unanswered_; }

  /// Whether a second answer may yet show that the first transmission had arrived.
  [[nodiscard]] bool awaits_second_answer(Time now) const;
  /// How long the answer to the first transmission took, if a second has shown that it was that.
  [[nodiscard]] std::optional<Time> first_latency() const { return first_latency_; }
  [[nodiscard]] Seq first_answer() const { return first_answer_seq_; }

 private:
  Psn psn_;
  bool wants_data_;
  bool ever_answered_;
  bool latest_answered_ = false;
  bool goes_on_unanswered_ = false;
  std::uint32_t count_ = 1;
  std::uint32_t unheard_count_ = 0;
  Time first_{};
  Time latest_{};
  Time first_wait_{};
  Time timeout_{};
  Time previous_timeout_{};
  Time longest_timeout_{};
  std::optional<Time> first_answer_;  ///< Until the second has come, or is overdue.
  std::optional<Time> first_latency_;
  Seq first_answer_seq_ = Seq::none;
};

/// Whether that is, within a tap's view of it, one of the usual ACK timeouts.
[[nodiscard]] bool fits_timer(Time silence);

}  // namespace fabscope::roce
