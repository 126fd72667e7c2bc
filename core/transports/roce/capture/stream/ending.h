#pragma once

// Whether a requester whose last requests have no answer has given up. Nothing on the wire says so:
// it only falls silent, and the end of a capture is no silence.

#include "core/transports/roce/capture/stream/stray_answers.h"
#include "core/transports/roce/capture/stream/tries.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule unfinished_message{
    .name = "roce.unfinished-message",
    .severity = Severity::warning,
    .summary = "Half a message is followed by silence",
    .explanation =
        "This is how a dead path looks from the receiver's side, where the resends never arrive. "
        "Capture on the sender.",
    .inconclusive = true};
}  // namespace rule

/// How much a capture has of what the responder sends.
enum class ReturnPath : std::uint8_t {
  unseen,
  seen,     ///< It has other traffic in that direction.
  answers,  ///< It has earlier answers to this very stream.
};

/// What a capture shows of a stream's last requests.
struct Ending {
  Evidence evidence;  ///< The latest request.
  Psn psn;            ///< The first without an answer.
  RequestHistory::Outstanding outstanding;
  /// Its resends, unless the requester has got past them.
  const Tries* tries = nullptr;
  /// From the latest request to where the capture ends for these hosts.
  Time silence{};
  ReturnPath return_path = ReturnPath::unseen;
  bool has_gone_on = false;       ///< New requests followed the latest try.
  bool asked_again = false;       ///< A sequence NAK has drawn no resend.
  bool was_refused = false;       ///< The latest try follows an RNR NAK.
  bool misses_response = false;   ///< A READ response was passed over, and not asked for again.
  bool may_miss_packets = false;  ///< The capture is known to, or its files may end apart.
  bool lossless = false;
  bool has_stray_answer = false;  ///< A flow that could not be paired may hold its answer.
  /// From the latest request to a DREQ, which flushes what is outstanding.
  std::optional<Time> until_disconnect;
  /// The responder names a PSN that the requester is never seen to send.
  std::optional<StrayAnswer> foreign;
  bool begins_whole = false;  ///< The stream's first packet starts a message.
  // What captures at several points show, if anything.
  std::string missing_answers;
  std::string cause;

  [[nodiscard]] std::uint32_t try_count() const { return tries == nullptr ? 1 : tries->count(); }
  [[nodiscard]] bool timed_out() const { return tries != nullptr && tries->timed_out(); }
  /// Whether the two ends seem to have been given different first PSNs.
  [[nodiscard]] bool suggests_psn_mismatch() const { return foreign && begins_whole; }
};

/// How long an answer, or the rest of a message, may take before its absence means something.
[[nodiscard]] Time patience_of(const ObservedEndpoint& endpoint);

enum class Fate : std::uint8_t {
  alive,    ///< Or no more in doubt than any request in flight.
  unknown,  ///< The capture cannot tell.
  dead,
};

[[nodiscard]] Fate fate_of(const Ending& ending, const ObservedEndpoint& endpoint);
/// Says what was seen, what follows from it, and how to tell the possible causes apart.
void report_ending(const ObservedEndpoint& endpoint, const Ending& ending, Fate fate);

}  // namespace fabscope::roce
