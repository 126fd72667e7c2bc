#include "core/transports/roce/capture/stream/tries.h"

namespace fabscope::roce {

bool fits_timer(Time silence) {
  constexpr std::uint32_t shortest_usual_code = 8;
  for (std::uint32_t code = shortest_usual_code; code < 32; ++code)
    if (std::chrono::abs(silence - ack_timeout(code)) <= ack_timeout(code) / 50) return true;
  return false;
}

void Tries::on_resend(Time now, Time wait, Cause cause, bool has_gone_on) {
  const bool is_first = count_++ == 1;
  if (is_first) {
    first_ = now - wait;
    first_wait_ = wait;
  }
  goes_on_unanswered_ = goes_on_unanswered_ || (has_gone_on && !is_first);
  latest_answered_ = false;
  latest_ = now;
  first_answer_.reset();
  // A responder sends one NAK for a gap, so a second quick round is a very short timeout.
  if (cause != Cause::timeout && (cause != Cause::unseen_nak || is_first || ever_answered_)) return;
  if (ever_answered_) ++unheard_count_;
  previous_timeout_ = std::exchange(timeout_, std::max(wait, Time(1)));
  longest_timeout_ = std::max(longest_timeout_, timeout_);
}

void Tries::on_response(const ObservedPacket& seen, bool is_progress) {
  const Packet& packet = seen.packet;
  const Psn end = packet.acknowledged_end();
  if (wants_data_ ? packet.psn != psn_ || packet.info.verb == Verb::acknowledge : end - psn_ <= 0)
    return;
  // Answers to two tries are as far apart as the tries were.
  if (first_answer_ && (!is_progress || wants_data_) &&
      std::chrono::abs(seen.time - *first_answer_ - first_wait_) <= first_wait_ / 4) {
    first_latency_ = *first_answer_ - first_;
    first_answer_.reset();
  }
  if (!ever_answered_ && timed_out()) {
    first_answer_ = seen.time;
    first_answer_seq_ = seen.evidence.seq;
  }
  ever_answered_ = latest_answered_ = true;
}

bool Tries::awaits_second_answer(Time now) const {
  return first_answer_ && now - *first_answer_ <= first_wait_ + first_wait_ / 4;
}

Time Tries::next_timeout() const {
  // Some adapters try early, and double the wait each time until it is the queue pair's timeout.
  constexpr Time longest_early_try = std::chrono::milliseconds(30);
  const bool may_double = previous_timeout_ == Time()
                              ? timeout_ < longest_early_try && !fits_timer(timeout_)
                              : timeout_ > previous_timeout_ + previous_timeout_ / 2;
  return std::max(longest_timeout_, may_double ? 2 * std::min(timeout_, max_time / 4) : timeout_);
}

}  // namespace fabscope::roce
