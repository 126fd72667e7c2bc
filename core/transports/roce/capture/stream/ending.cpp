#include "core/transports/roce/capture/stream/ending.h"

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

using std::chrono::milliseconds;

constexpr std::uint32_t most_tries = 8;

bool knows_settings(const Path& path) { return path.send_psn.has_value(); }

/// Whether the silence is too long to be the wait for a further try.
bool outlasts_timer(const Ending& ending, const Path& path, std::uint32_t try_count, Time seen) {
  const Time timeout = std::min(std::max(ack_timeout(path.timeout_code), seen), max_time / 2);
  // Timers are late by a few percent, which matters only while a further try may come.
  const bool is_last = try_count == path.retry_count + 1;
  return ending.silence >= (is_last ? timeout - timeout / 100 : timeout + timeout / 4);
}

/// The answers pass the capture point, and the requester tries again all the same.
Fate fate_of_unheard(const Ending& ending, const ObservedEndpoint& endpoint, const Tries& tries) {
  const Path& path = endpoint.path;
  if (ending.has_gone_on && !tries.goes_on_unanswered()) return Fate::alive;
  // One lost ACK is common, and the requester may well have had nothing more to send.
  if (tries.unheard_count() < 2)
    return tries.latest_answered() || ending.return_path == ReturnPath::unseen ? Fate::alive
                                                                               : Fate::unknown;
  // The last answer may have got through, so only the usual limits of six and seven retries, or the
  // one that is known, speak against that.
  constexpr std::uint32_t usual_retry_count = 6;
  const bool too_many =
      tries.unheard_count() >= usual_retry_count || tries.count() > path.retry_count;
  return too_many && !ending.has_gone_on &&
                 outlasts_timer(ending, path, tries.count(), tries.next_timeout())
             ? Fate::dead
             : Fate::unknown;
}

Fate fate_of_tries(const Ending& ending, const ObservedEndpoint& endpoint, const Tries& tries) {
  if (tries.ever_answered()) return fate_of_unheard(ending, endpoint, tries);
  const Path& path = endpoint.path;
  const bool at_limit = tries.count() > path.retry_count;
  // With its answers out of sight, a requester that goes on has had one.
  if (ending.has_gone_on && ending.return_path != ReturnPath::answers && !at_limit)
    return tries.goes_on_unanswered() ? Fate::unknown : Fate::alive;
  // One answer that is not in the capture would explain a single resend.
  const bool would_see_answer =
      ending.return_path != ReturnPath::unseen && !ending.may_miss_packets;
  return (would_see_answer || at_limit || tries.count() > 2) &&
                 outlasts_timer(ending, path, tries.count(), tries.next_timeout())
             ? Fate::dead
             : Fate::unknown;
}

/// No timeout has been seen, so its length is known only from the connection manager.
Fate fate_without_timeout(const Ending& ending, const ObservedEndpoint& endpoint) {
  const Path& path = endpoint.path;
  const RequestHistory::Outstanding& outstanding = ending.outstanding;
  const bool is_owed = outstanding.asking_count != 0 || ending.misses_response || ending.foreign;
  if (!is_owed || ending.return_path == ReturnPath::unseen)
    return ending.was_refused ? Fate::unknown : Fate::alive;
  const Time timeout = ack_timeout(path.timeout_code);
  const std::uint32_t try_count = ending.try_count();
  const bool has_no_retry = knows_settings(path) && try_count > path.retry_count;
  if (ending.until_disconnect && !ending.foreign && !ending.was_refused &&
      (!has_no_retry || *ending.until_disconnect < timeout))
    return Fate::alive;
  if (has_no_retry && timeout != Time() && !ending.may_miss_packets &&
      outstanding.asking_count != 0 && outlasts_timer(ending, path, try_count, {}))
    return Fate::dead;
  if (ending.silence < patience_of(endpoint))
    return ending.foreign || ending.was_refused ? Fate::unknown : Fate::alive;
  // The longest of the usual timeouts that is under a second.
  constexpr Time usual_timeout = ack_timeout(17);
  const bool beyond_one_missed_packet =
      ending.foreign || ending.asked_again ||
      (ending.return_path == ReturnPath::answers && outstanding.asking_count != 0 &&
       (outstanding.asking_count > 1 || ending.lossless));
  // A requester that gives up at its first timeout sends nothing after it.
  return beyond_one_missed_packet && !ending.may_miss_packets &&
                 (!knows_settings(path) || has_no_retry || ending.foreign) &&
                 outstanding.period <= usual_timeout &&
                 outlasts_timer(ending, path, 0, usual_timeout)
             ? Fate::dead
             : Fate::unknown;
}

std::string observation_text(const Ending& ending) {
  const Tries* tries = ending.tries;
  if (tries == nullptr && ending.outstanding.asking_count == 0 && ending.misses_response)
    return fmt::format("the response with PSN {} is missing, and was not asked for again",
                       ending.psn.value());
  const std::string_view how_often = ending.outstanding.resent ? "sent again" : "sent once";
  if (tries == nullptr)
    return fmt::format(
        "PSN {} was {} and never acknowledged{}{}", ending.psn.value(),
        ending.was_refused ? "sent again after an RNR NAK" : how_often,
        ending.outstanding.asking_count > 1
            ? fmt::format(", with {} waiting", counted(ending.outstanding.asking_count, "request"))
            : "",
        ending.missing_answers.empty() ? "" : "; " + ending.missing_answers);
  std::string answer = " and never acknowledged";
  if (!ending.missing_answers.empty())
    answer = ", and " + ending.missing_answers;
  else if (ending.has_stray_answer)
    answer = ", and an answer that fits may be another connection's";
  else if (tries->ever_answered())
    answer = " although its answer had passed the capture point";
  else if (ending.return_path == ReturnPath::unseen)
    answer = ", with no answer to be seen in this capture";
  return fmt::format(
      "PSN {} was sent {}{}{}", tries->psn().value(), counted(tries->count(), "time"), answer,
      tries->timed_out() ? fmt::format(" (the last wait was {})", format_duration(tries->timeout()))
                         : "");
}

std::string inference_text(const Ending& ending, const Path& path, Fate fate) {
  const std::uint32_t try_count = ending.try_count();
  if (fate == Fate::unknown && ending.timed_out())
    return "The capture cannot show whether it recovered or gave up: capture both directions, for "
           "longer";
  if (fate == Fate::unknown)
    return "Either the capture misses the answer, or a resend is still to come, or the requester "
           "has no retry left and gave up: look for status 12 in its log";
  if (knows_settings(path) && try_count > path.retry_count)
    return fmt::format("The REQ sets a retry count of {}, so it gave up with status 12",
                       path.retry_count);
  if (knows_settings(path) && try_count < most_tries)
    return "It never recovered. If it had tries left, its queue pair was closed early or the "
           "capture misses some";
  if (try_count > most_tries) return "It never recovered, and its queue pair seems to be closed";
  return fmt::format("So it seems to have given up with status 12, at a retry count of {}{}",
                     try_count - 1,
                     ending.timed_out() ? "" : ", unless its timeout is longer than that");
}

std::string cause_text(const Ending& ending, const Path& path) {
  const std::string peer = path.remote.text();
  if (!ending.cause.empty()) return ending.cause;
  if (ending.foreign) {
    const bool is_nak = ending.foreign->syndrome > aeth::ack;
    return fmt::format(
        "{} {} PSN {}, which the requester is never seen to send. {}", peer,
        is_nak ? "asks for" : "acknowledges", ending.foreign->psn.value(),
        ending.suggests_psn_mismatch()
            ? "Unless that was lost before the capture saw it, the two ends were given different "
              "first PSNs: compare sq-psn here with rq-psn there in `rdma resource show qp`"
            : "It is lost before the capture point, as large frames are where an MTU is too "
              "small: capture on the requester too");
  }
  if (ending.tries != nullptr && ending.tries->ever_answered())
    return fmt::format("The requests arrive, so look at the path back from {}", peer);
  const std::string others = fmt::format(
      "the path there or back is down, or the peer's queue pair is gone, in error or not the one "
      "addressed. A capture on {} tells which: the requests are missing there, answered, or "
      "ignored",
      peer);
  constexpr std::uint32_t large_size = 512;
  const std::uint32_t size = ending.outstanding.largest_size;
  if (size < large_size || size <= ending.outstanding.largest_answered_size)
    return "Either " + others;
  // An echo request with that much data is as long as a packet with a BTH, a RETH and an ICRC.
  constexpr std::uint32_t header_size = 24;
  return fmt::format(
      "No packet with {} bytes of payload is seen to get through, so an MTU on the path may be too "
      "small: try `ping -M do -s {} {}`. If that passes, {}",
      size, size + header_size, peer, others);
}

}  // namespace

Time patience_of(const ObservedEndpoint& endpoint) {
  // A host that answers in software can be busy for this long.
  constexpr Time longest_delay = milliseconds(30);
  const TrafficTally& traffic = endpoint.traffic;
  if (traffic.latency_count == 0) return longest_delay;
  const auto latency = std::chrono::duration_cast<Time>(std::min<decltype(traffic.latency_sum)>(
      traffic.latency_sum / traffic.latency_count, std::chrono::hours(1)));
  return std::max(std::clamp<Time>(1000 * latency, milliseconds(1), longest_delay), 8 * latency);
}

Fate fate_of(const Ending& ending, const ObservedEndpoint& endpoint) {
  if (ending.has_stray_answer)
    return ending.timed_out() && ending.try_count() > 2 && !ending.has_gone_on ? Fate::unknown
                                                                               : Fate::alive;
  return ending.timed_out() ? fate_of_tries(ending, endpoint, *ending.tries)
                            : fate_without_timeout(ending, endpoint);
}

void report_ending(const ObservedEndpoint& endpoint, const Ending& ending, Fate fate) {
  const bool is_dead = fate == Fate::dead;
  std::string after = "the capture ends there";
  if (ending.silence > Time())
    after = fmt::format("then the requester was silent for the {} that the capture went on",
                        format_duration(ending.silence));
  endpoint.report(is_dead ? rule::retry_exhausted : rule::unanswered, ending.evidence,
                  ending.suggests_psn_mismatch() ? endpoint.user : endpoint.network, "{}; {}. {}{}",
                  observation_text(ending), after, inference_text(ending, endpoint.path, fate),
                  is_dead || ending.foreign || (ending.timed_out() && !ending.cause.empty())
                      ? ". " + cause_text(ending, endpoint.path)
                      : "");
}

}  // namespace fabscope::roce
