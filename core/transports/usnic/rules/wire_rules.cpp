// The frames that NICs send, and those that get nowhere.

#include <fmt/core.h>

#include <algorithm>

#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule frame_fields{"usnic.frame", Severity::error,
                            "A frame's header is not that of its send",
                            "The header follows from the two addresses and the payload's length "
                            "alone, whichever operation, "
                            "path and mode made it.",
                            Premise::honest_peers};
constexpr Rule frame_payload{
    "usnic.payload", Severity::error, "A frame carries other bytes than its send was given",
    "The payload is the caller's buffers after any prefix; for a copied send, as they were at the "
    "call.",
    Premise::honest_peers};
constexpr Rule over_mtu{
    "usnic.too-long", Severity::error, "A send is longer than the MTU allows",
    "The payload may have the MTU less 28 bytes. Upstream only asserts that, in debug builds. The "
    "reference's NIC drops the frame, and the send completes."};
constexpr Rule datagram_lost{
    "usnic.dropped", Severity::warning, "A datagram is lost",
    "Neither side is told, and the send completes, so a program that does not resend waits for "
    "ever. The message gives the reason."};

/// The bytes of a header that are the same in every frame, by their offsets.
constexpr auto fixed_bytes = std::to_array<std::pair<std::size_t, std::uint8_t>>({{12, 0x08},
                                                                                  {13, 0},
                                                                                  {14, 0x45},
                                                                                  {15, 0},
                                                                                  {18, 0},
                                                                                  {19, 0},
                                                                                  {20, 0x40},
                                                                                  {21, 0},
                                                                                  {22, 8},
                                                                                  {23, 17}});

std::string_view header_problem(ByteView bytes, const EndpointFacts& sender, const Posting& send) {
  const Frame parts = Frame::of(bytes);
  if (!parts.is_udp || !std::ranges::all_of(fixed_bytes, [&](const auto& it) {
        return bytes[it.first] == it.second;
      }))
    return "a fixed field is wrong";
  if (parts.source != sender.station) return "its source is not the endpoint";
  if (parts.destination != send.destination) return "its destination is not that of the send";
  if (!parts.lengths_agree || parts.payload.size() != send.length() - sender.prefix ||
      bytes.size() < shortest_frame)
    return "its lengths are not those of the payload";
  if (bytes.size() > eth::size + sender.mtu) return "it exceeds the MTU";
  return parts.ip_checksum_ok && parts.udp_checksum_ok ? "" : "a checksum is wrong";
}

void check_frame(const Hearing& hearing, const EndpointFacts& sender, const Posting& send) {
  if (send.disturbed) return;
  const auto report = [&](const Rule& rule, std::string_view problem) {
    hearing.charge(rule, sender.provider,
                   fmt::format("the frame for the {} of event {} is wrong: {}", send.name(),
                               raw(send.call.seq), problem));
  };
  if (const std::string_view problem = header_problem(hearing.event.bytes, sender, send);
      !problem.empty())
    report(frame_fields, problem);
  else if (send.values[post_call::checksum] != unknown_checksum &&
           crc32(Frame::of(hearing.event.bytes).payload) != send.values[post_call::checksum])
    report(frame_payload, "its payload is not what the caller gave");
}

std::string_view explain_drop(std::string_view reason) {
  if (reason == names::no_receive) return "no receive is posted, or its doorbell has not arrived";
  if (reason == names::no_endpoint) return "no endpoint has that port";
  if (reason == names::no_route) return "no other NIC on the switch has its MAC address";
  if (reason == names::too_long) return "it exceeds the NIC's MTU";
  if (reason == names::unregistered) return "a buffer is not registered";
  return reason == names::foreign ? "it is not UDP for this NIC" : "the network loses it";
}

void hear_wire(const Hearing& hearing) {
  const Event& event = hearing.event;
  if (event.action == Action::returned && hearing.endpoint != nullptr) {
    const EndpointFacts& endpoint = *hearing.endpoint;
    if (!endpoint.call || !sends(endpoint.call->verb) || hearing.result() != 0) return;
    const std::uint64_t payload = endpoint.call->length() - endpoint.prefix;
    if (payload + frame::ip_overhead > endpoint.mtu)
      hearing.judge.report(over_mtu, endpoint.call->call, endpoint.call->caller,
                           fmt::format("{} has {} bytes of payload, and an MTU of {} allows {}",
                                       endpoint.call->name(), payload, endpoint.mtu,
                                       endpoint.mtu - frame::ip_overhead));
  }
  if (event.layout != frame::layout) return;
  if (event.action == Action::sent && hearing.facts.transmitted != nullptr)
    check_frame(hearing, *hearing.facts.sender, *hearing.facts.transmitted);
  if (event.action == Action::dropped) {
    const Frame parts = Frame::of(event.bytes);
    hearing.charge(
        datagram_lost, event.actor,
        fmt::format("a {} is dropped: {}",
                    parts.is_udp
                        ? fmt::format("datagram of {} bytes from {} to {}", parts.payload.size(),
                                      parts.source.address.text(), parts.destination.address.text())
                        : "frame",
                    explain_drop(event.name)));
  }
}

}  // namespace

RuleGroup wire_rules() {
  return {{&frame_fields, &frame_payload, &over_mtu, &datagram_lost}, hear_wire};
}

}  // namespace fabscope::usnic
