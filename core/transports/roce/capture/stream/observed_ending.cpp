// The part of ObservedStream that gathers how it ended.

#include "core/base/text.h"
#include "core/transports/roce/capture/stream/observed_stream.h"

namespace fabscope::roce {

void ObservedStream::take_answer(StrayAnswers& strays) {
  if (!lacks_answers()) return;
  const Tries* tries = current_tries();
  const Psn owed =
      tries == nullptr ? history_.outstanding(oldest_, next_).asked_end : tries->psn() + 1;
  const auto answer =
      strays.take_within(endpoint_.path, first_, history_.reach(next_), [&](const StrayAnswer& it) {
        return it.is_refusal() ||
               (it.end() - owed >= 0 && (tries == nullptr || it.time >= tries->latest()));
      });
  if (answer) stray_answer_ = std::make_unique<StrayAnswer>(*answer);
}

void ObservedStream::take_foreign_answer(StrayAnswers& strays) {
  if (!lacks_answers()) return;
  const std::optional<StrayAnswer> answer =
      strays.take_stuck(endpoint_.path, endpoint_.traffic.first);
  if (!answer || (answer->end() - first_ >= 0 && answer->end() - history_.reach(next_) <= 0))
    return;
  // A single ACK may be for another connection's request from before the capture.
  if (answer->syndrome <= aeth::ack && (!tries_ || answer->time < tries_->latest())) return;
  foreign_ = std::make_unique<StrayAnswer>(*answer);
  context_.withdraw_nak(endpoint_.path, answer->psn);
}

const Tries* ObservedStream::current_tries() const {
  if (!tries_) return nullptr;
  // A requester that goes on for longer than its timeout has had its answer.
  const Time timeout = std::max(ack_timeout(endpoint_.path.timeout_code), tries_->next_timeout());
  const bool has_passed =
      tries_->timed_out() ? newest_time_ - tries_->latest() > timeout : tries_->ever_answered();
  return has_passed ? nullptr : tries_.get();
}

bool ObservedStream::has_started_anew(const ObservedPacket& seen) const {
  const Tries* tries = current_tries();
  if (tries == nullptr || !tries->timed_out() || tries->ever_answered()) return false;
  const Psn psn = seen.packet.psn;
  if (psn - next_ > largest_gap) return true;
  if (!answered_ || tries->count() <= 2) return false;
  // No requester has tries left after eight timeouts, or goes back to what it knows has arrived.
  const Time silence = seen.time - latest_time_;
  return (silence >= std::chrono::seconds(1) && silence / 8 > tries->next_timeout()) ||
         (psn == first_ && psn - tries->psn() < 0);
}

ReturnPath ObservedStream::return_path() const {
  if (context_.cuts_answers) return ReturnPath::unseen;
  if (answered_) return ReturnPath::answers;
  // Only at the end of the capture are unpaired answers handed out.
  if (!context_.has_ended &&
      context_.unpaired_answers.contains({endpoint_.path.remote, endpoint_.path.local}))
    return ReturnPath::unseen;
  return endpoint_.path.send_psn ||
                 context_.coverage.has_direction(endpoint_.peer, endpoint_.device)
             ? ReturnPath::seen
             : ReturnPath::unseen;
}

Ending ObservedStream::describe_ending(Time now) const {
  const std::optional<Psn> missing = lost_responses_.unasked_since(latest_time_);
  // Files that overlap in time may end apart.
  const bool is_split = context_.interleaved && !transits_ && answer_file_ != latest_evidence_.file;
  Ending ending{.evidence = latest_evidence_,
                .psn = oldest_ - first_ < 0 && !history_.is_full() ? first_ : oldest_,
                .tries = current_tries(),
                .silence = now - latest_time_,
                .return_path = return_path(),
                .asked_again = prompt_ && prompt_->cause == Cause::nak && prompt_->psn == oldest_ &&
                               oldest_ != next_,
                .was_refused = rnr_.is_open() && !rnr_.awaits_resend(),
                .misses_response = missing.has_value(),
                .may_miss_packets = !context_.lossless && (is_split || context_.misses_packets),
                .lossless = context_.lossless,
                .has_stray_answer = stray_answer_ != nullptr,
                .begins_whole = begins_whole_};
  // Later responses may have passed over the one that it keeps asking for.
  if (const Tries* tries = ending.tries;
      tries != nullptr && !tries->ever_answered() && tries->psn() - ending.psn < 0)
    ending.psn = tries->psn();
  ending.outstanding = history_.outstanding(ending.psn, next_);
  if (missing && ending.outstanding.asking_count == 0) ending.psn = *missing;
  if (const auto time = context_.disconnect_time(endpoint_))
    ending.until_disconnect = *time - latest_time_;
  if (foreign_) ending.foreign = *foreign_;
  if (transits_) {
    ending.missing_answers = transits_->missing_answers_text(ending.psn);
    // A responder that is heard at every point says more itself.
    const bool is_heard = ending.tries != nullptr && ending.tries->ever_answered();
    if (!foreign_ && (!is_heard || !ending.missing_answers.empty()))
      ending.cause = transits_->cause_text(ending.psn, next_, ending.try_count(), answered_);
  }
  if (ending.tries == nullptr) return ending;
  ending.has_gone_on = newest_time_ > ending.tries->latest();
  // What matters after an answer that got through is only what was sent since.
  if (ending.tries->ever_answered() && fate_of(ending, endpoint_) == Fate::alive)
    ending.tries = nullptr;
  return ending;
}

void ObservedStream::check_last_message(Time now) const {
  const RequestHistory::Sent* last = history_.find(next_ + -1);
  if (last == nullptr || last->opaque || opcode_info(last->opcode).ends_message() ||
      now - latest_time_ < patience_of(endpoint_) || context_.disconnect_time(endpoint_))
    return;
  endpoint_.report(rule::unfinished_message, latest_evidence_, endpoint_.network,
                   "a message stops at {} with PSN {}, and nothing follows for the {} that the "
                   "capture went on. Either the path from {} went down, or its sender stopped, or "
                   "the capture misses the rest: a capture on {} tells which",
                   opcode_name(last->opcode), last->psn.value(),
                   format_duration(now - latest_time_), endpoint_.path.local.text(),
                   endpoint_.path.local.text());
}

void ObservedStream::close(Time now) {
  drop_possible_round();
  if (const std::optional<Psn> unsent = gaps_.withdraw_before_start(oldest_))
    foreign_ = std::make_unique<StrayAnswer>(*unsent, aeth::sequence_nak);
  // Most streams end with all answered.
  const bool is_settled = oldest_ == next_ && !tries_ && !rnr_.is_open() &&
                          !lost_responses_.unasked_since(latest_time_) &&
                          !history_.ends_within_message();
  if (!is_settled)
    now = transits_ ? std::min(now, transits_->watched_until())
                    : context_.coverage.horizon(endpoint_, now);
  const bool is_followed =
      latest_ && !is_settled && !dead_ && !(stray_answer_ && stray_answer_->is_refusal());
  gaps_.close(oldest_);
  const Ending ending = is_followed && !unreliable_ ? describe_ending(now) : Ending();
  const bool is_refused = rnr_.awaits_resend();
  const Fate fate =
      is_followed && !unreliable_ && !is_refused ? fate_of(ending, endpoint_) : Fate::alive;
  clear_prompt();
  if (episode_ && ending.suggests_psn_mismatch()) episode_->blame = endpoint_.user;
  end_episode();
  lost_responses_.close(dead_ || fate != Fate::alive);
  rnr_.close(now, !dead_);
  if (fate != Fate::alive)
    report_ending(endpoint_, ending, fate);
  else if (is_followed && !is_refused)
    check_last_message(now);
}

}  // namespace fabscope::roce
