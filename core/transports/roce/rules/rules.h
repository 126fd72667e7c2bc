#pragma once

#include "core/rules/judge.h"

namespace fabscope::roce {

/// What the wire cannot show: that each message is executed and completed once, in order.
RuleSet delivery_rules();

/// The rules of packets that several families apply. Any other lies with the one that does.
namespace rule {

// Diagnoses: what happened to a connection.
inline constexpr Rule loss{
    "roce.loss", Severity::warning, "A request packet was lost",
    "The responder asked for it again, or the requester resent it. The message says on which side "
    "of the capture point it vanished. Look at the drop counters of the switches and adapters on "
    "that side, and at whether PFC or ECN is on for this traffic class."};
inline constexpr Rule read_loss{
    "roce.read-loss", Severity::warning, "A READ response or atomic acknowledgement was lost",
    "No later ACK can stand for its data, so the requester asks for the rest of the READ, or for "
    "the atomic's saved result, and resends all that follows. Look at the path from the responder "
    "to the requester."};
inline constexpr Rule retry_exhausted{
    "roce.retry-exhausted", Severity::error, "The requester used up its retries",
    "The same packet went unacknowledged on every try. The request fails with status 12, "
    "'transport retry counter exceeded', and the queue pair is dead. The path or the peer is down, "
    "the peer's queue pair is gone or in error, or the two ends disagree about the MTU or the "
    "first PSN."};
inline constexpr Rule unanswered{
    .name = "roce.unanswered",
    .severity = Severity::warning,
    .summary = "The capture ends with a request that is overdue",
    .explanation =
        "It was resent, refused or left waiting, and the capture shows neither an answer nor that "
        "the requester gave up. Capture both directions, until a few seconds after the failure.",
    .inconclusive = true};
inline constexpr Rule bad_icrc{
    "roce.bad-icrc", Severity::warning, "A packet arrived damaged",
    "Its ICRC does not verify, so the receiver drops it silently. Suspect a cable, or a device "
    "that rewrites covered fields. If only padded packets fail, the sender leaves the pad out of "
    "the sum, as Linux's software RoCE did before December 2019."};

// Invariants: what no correct device does.
inline constexpr Rule malformed{
    "roce.malformed", Severity::error, "A packet's lengths do not add up",
    "Headers, payload, pad and ICRC must equal the length in the outer header, and payload plus "
    "pad must be a multiple of 4."};
inline constexpr Rule psn_skipped{
    "roce.psn-skipped", Severity::error, "A requester skips PSNs",
    "First transmissions must have consecutive PSNs, with a READ using one for each response."};
inline constexpr Rule segmentation{
    "roce.segmentation", Severity::error, "A message is cut into packets wrongly",
    "A message is Only, or First, Middle..., Last of one operation. First and Middle carry exactly "
    "one MTU, and the payloads of a WRITE or of a READ's responses add up to its DMA length."};
inline constexpr Rule ack_unsent{"roce.ack-unsent", Severity::error,
                                 "A responder acknowledges a packet that it never got",
                                 "The requester will take the data as delivered."};
inline constexpr Rule went_backwards{"roce.went-backwards", Severity::error,
                                     "A responder's expected PSN or MSN moves backwards",
                                     "It would execute requests a second time."};
inline constexpr Rule nak_repeated{
    "roce.nak-repeated", Severity::error, "A responder repeats a sequence NAK",
    "Only one may be sent until the expected packet arrives; each uses up one of the requester's "
    "retries."};
inline constexpr Rule atomic_differs{
    "roce.atomic-differs", Severity::error, "An atomic is answered with two different values",
    "A duplicate has to get the saved result. Another value means that it was executed again."};
inline constexpr Rule rnr_too_soon{
    "roce.rnr-too-soon", Severity::error, "A requester resends before the RNR timer has run",
    "Nothing, not even the ACK timeout, may cut short the wait that an RNR NAK asks for."};
inline constexpr Rule retry_limit{
    "roce.retry-limit", Severity::error, "A requester resends more often than it may",
    "Resends without progress must stop at the queue pair's retry count."};
inline constexpr Rule needless_retry{
    "roce.needless-retry", Severity::error, "A requester retries more often than faults explain",
    "One packet that is lost, damaged, late or refused explains one retry without progress. More "
    "use up the retry count, so that a single loss can kill the connection."};
inline constexpr Rule needless_failure{
    "roce.needless-failure", Severity::error, "A request fails, and no packet explains that",
    "Status 12 needs all retries to have been used with no progress between them, status 13 all "
    "RNR retries, and a remote error its NAK."};
inline constexpr Rule after_fatal{
    "roce.after-fatal", Severity::error, "A responder goes on after a fatal NAK",
    "After NAK 0x61, 0x62 or 0x63 its queue pair is in error and executes nothing more."};

}  // namespace rule
}  // namespace fabscope::roce
