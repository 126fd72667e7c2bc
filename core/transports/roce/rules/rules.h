#pragma once

#include "core/rules/judge.h"

namespace fabscope::roce {

/// The analyser, which sees only packets at taps and the paths that pair them.
RuleSet wire_rules();
/// What the wire cannot show: that each message is executed and completed once, in order.
RuleSet delivery_rules();

namespace rule {

// Diagnoses: what happened to a connection.
inline constexpr Rule loss{
    "roce.loss", Severity::warning, "A request packet was lost",
    "The responder asked for it again, or the requester resent it. The message says on which side "
    "of the capture point it vanished. Look at the drop counters of the switches and adapters on "
    "that side, and at whether PFC or ECN is on for this traffic class."};
inline constexpr Rule read_loss{.name = "roce.read-loss",
                                .severity = Severity::warning,
                                .summary = "A READ response or atomic acknowledgement was lost",
                                .explanation =
                                    "No later ACK can stand for its data, so the requester asks "
                                    "for the rest of the READ, or for "
                                    "the atomic's saved result, and resends all that follows. Look "
                                    "at the path from the responder "
                                    "to the requester."};
inline constexpr Rule capture_drop{
    "roce.capture-drop", Severity::note, "The capture misses packets that the peer received",
    "There is a gap in the PSNs, but it was never resent. The connection was fine; the capture "
    "tool or the mirror port dropped the packets."};
inline constexpr Rule reorder{
    "roce.reorder", Severity::warning, "Packets arrive out of order",
    "A gap in the PSNs was filled by packets not seen before, and the later ones were not resent. "
    "Most responders treat that as loss. Look for per-packet load balancing."};
inline constexpr Rule go_back_n{"roce.go-back-n", Severity::warning,
                                "The requester went back and sent packets again",
                                "After a sequence NAK or a lost response, everything from the "
                                "missing PSN on is sent again, so one lost packet "
                                "costs a whole window. The connection recovered."};
inline constexpr Rule timeout{
    "roce.timeout", Severity::warning, "The requester resent after its ACK timeout",
    "The last packets of a burst, or their acknowledgement, were lost, so nothing prompted a NAK. "
    "The connection stood still for the whole timeout."};
inline constexpr Rule retry_exhausted{
    "roce.retry-exhausted", Severity::error, "The requester used up its retries",
    "The same packet went unacknowledged on every try. The request fails with status 12, "
    "'transport retry counter exceeded', and the queue pair is dead. The path or the peer is down, "
    "the peer's queue pair is gone or in error, or the two ends disagree about the MTU or the "
    "first "
    "PSN."};
inline constexpr Rule unanswered{
    .name = "roce.unanswered",
    .severity = Severity::warning,
    .summary = "The capture ends with a request that is overdue",
    .explanation =
        "It was resent, refused or left waiting, and the capture shows neither an answer nor that "
        "the requester gave up. Capture both directions, until a few seconds after the failure.",
    .inconclusive = true};
inline constexpr Rule unfinished_message{
    .name = "roce.unfinished-message",
    .severity = Severity::warning,
    .summary = "Half a message is followed by silence",
    .explanation =
        "This is how a dead path looks from the receiver's side, where the resends never arrive. "
        "Capture on the sender.",
    .inconclusive = true};
inline constexpr Rule not_followed{
    .name = "roce.not-followed",
    .severity = Severity::warning,
    .summary = "Some packets cannot be followed",
    .explanation =
        "A failure among them would go unseen. PSNs and NAKs are followed for RC, XRC and UC, and "
        "only where the capture keeps their headers, as a snap length of 128 does. To get an "
        "answer for the rest, leave these packets out of the capture.",
    .inconclusive = true};
inline constexpr Rule rnr{
    "roce.rnr", Severity::warning, "The receiver had no buffer posted",
    "It answered with an RNR NAK and the sender waited. This is not network loss: the receiving "
    "program posts buffers too slowly. Three or more for one PSN are a storm."};
inline constexpr Rule rnr_exhausted{"roce.rnr-exhausted", Severity::error,
                                    "The requester used up its RNR retries",
                                    "The receiver never posted a buffer. The request fails with "
                                    "status 13 and the queue pair is dead."};
inline constexpr Rule access_error{
    "roce.access-error", Severity::error, "The responder refused a remote access",
    "NAK 0x62: the R_Key, address range or permission is wrong. The request fails with status 10. "
    "Compare the address and key with the registration on the responder."};
inline constexpr Rule remote_error{
    "roce.remote-error", Severity::error, "The responder refused a request",
    "NAK 0x61 (status 9) is a message too long for the receive buffer, or opcodes out of order. "
    "NAK 0x63 (status 11) is the responder's own fault, such as an unusable receive buffer."};
inline constexpr Rule bad_icrc{
    "roce.bad-icrc", Severity::warning, "A packet arrived damaged",
    "Its ICRC does not verify, so the receiver drops it silently. Suspect a cable, or a device "
    "that rewrites covered fields. If only padded packets fail, the sender leaves the pad out of "
    "the sum, as Linux's software RoCE did before December 2019."};
inline constexpr Rule congestion{
    "roce.congestion", Severity::warning, "A switch marked packets as congested",
    "The receiver of a CE mark sends CNPs, and the sender slows down. Look for several senders "
    "converging on one port. Marks without CNPs mean that the receiver's congestion control is "
    "off, "
    "or that the capture does not see its CNPs."};
inline constexpr Rule pause{
    "roce.pause", Severity::warning, "A port asked its neighbour to pause",
    "Its buffer was filling, so it stopped a whole priority, with every connection on it. Look at "
    "what drains that port. Adapters usually consume these frames, so their absence proves "
    "nothing."};
inline constexpr Rule connect_failed{
    "roce.connect-failed", Severity::error, "A connection could not be set up",
    "The connection manager's request was rejected, or was repeated and never answered. Check that "
    "the server listens on that port, and that both ends agree on the GID, VLAN, P_Key and MTU. A "
    "rejection that only sends the client to try again is a warning."};

// Invariants: what no correct device does.
inline constexpr Rule malformed{
    "roce.malformed", Severity::error, "A packet's lengths do not add up",
    "Headers, payload, pad and ICRC must equal the length in the outer header, and payload plus "
    "pad must be a multiple of 4."};
inline constexpr Rule wrong_icrc{
    "roce.wrong-icrc", Severity::error, "A device sends a packet with a wrong ICRC",
    "The packet was seen leaving its sender, so the network did not damage it."};
inline constexpr Rule psn_skipped{
    "roce.psn-skipped", Severity::error, "A requester skips PSNs",
    "First transmissions must have consecutive PSNs, with a READ using one for each response."};
inline constexpr Rule psn_overlap{
    "roce.psn-overlap", Severity::error, "A requester uses a PSN that belongs to its READ",
    "A READ takes one PSN for each response: its length divided by the MTU, rounded up. The "
    "responder takes a request with one of those PSNs for a duplicate, and does not execute it."};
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
inline constexpr Rule resend_differs{"roce.resend-differs", Severity::error,
                                     "A resent packet differs from the first",
                                     "A resent SEND or WRITE keeps its opcode and payload. A "
                                     "resent READ advances its address by one "
                                     "MTU for each PSN and keeps its end."};
inline constexpr Rule atomic_differs{
    "roce.atomic-differs", Severity::error, "An atomic is answered with two different values",
    "A duplicate has to get the saved result. Another value means that it was executed again."};
inline constexpr Rule rnr_too_soon{
    "roce.rnr-too-soon", Severity::error, "A requester resends before the RNR timer has run",
    "Nothing, not even the ACK timeout, may cut short the wait that an RNR NAK asks for."};
inline constexpr Rule retry_limit{
    "roce.retry-limit", Severity::error, "A requester resends more often than it may",
    "Resends without progress must stop at the queue pair's retry count."};
inline constexpr Rule after_fatal{
    "roce.after-fatal", Severity::error, "A responder goes on after a fatal NAK",
    "After NAK 0x61, 0x62 or 0x63 its queue pair is in error and executes nothing more."};

}  // namespace rule
}  // namespace fabscope::roce
