// The frames that NICs send, and those that get nowhere.

#include <algorithm>

#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule frame_fields{"usnic.frame", Severity::error,
                            "A frame's header is not that of its send",
                            "The header follows from the two addresses and the payload's length "
                            "alone, whichever operation, path and mode made it.",
                            Premise::honest_peers};
constexpr Rule frame_payload{"usnic.payload", Severity::error,
                             "A frame carries other bytes than its send was given",
                             "The payload is the caller's buffers after any prefix; for a copied "
                             "send, as they were at the call.",
                             Premise::honest_peers};
constexpr Rule over_mtu{
    "usnic.too-long", Severity::error, "A send is longer than the MTU allows",
    "The payload may have the MTU less 28 bytes. Upstream only asserts that, in debug builds. The "
    "reference's NIC drops the frame, and the send completes."};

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

std::string_view explain_drop(std::string_view reason) {
  if (reason == names::no_receive) return "no receive is posted, or its doorbell has not arrived";
  if (reason == names::no_endpoint) return "no endpoint has that port";
  if (reason == names::no_route) return "no other NIC on the switch has its MAC address";
  if (reason == names::too_long) return "it exceeds the NIC's MTU";
  if (reason == names::unregistered) return "a buffer is not registered";
  return reason == names::foreign ? "it is not UDP for this NIC" : "the network loses it";
}

class WireRules final : public Judge {
 public:
  explicit WireRules(const Court& court) : Judge(court) {
    on(own(Action::returned), &Facts::poster, &WireRules::check_length);
    on(own(Action::sent), &WireRules::check_frame);
    on(own(Action::dropped), &WireRules::report_drop);
  }

 private:
  void check_frame(const Event& event) const {
    if (event.layout != frame::layout || facts_.transmitted == nullptr ||
        facts_.transmitted->disturbed)
      return;
    const EndpointFacts& sender = *facts_.sender;
    const Posting& send = *facts_.transmitted;
    const auto complain = [&](const Rule& rule, std::string_view problem) {
      report(rule, event, sender.provider, "the frame for the {} of event {} is wrong: {}",
             send.name(), raw(send.call.seq), problem);
    };
    if (const std::string_view problem = header_problem(event.bytes, sender, send);
        !problem.empty())
      complain(frame_fields, problem);
    else if (send.arguments.checksum != unknown_checksum &&
             crc32(Frame::of(event.bytes).payload) != send.arguments.checksum)
      complain(frame_payload, "its payload is not what the caller gave");
  }

  void check_length(const Event& event, const EndpointFacts& endpoint) const {
    const Posting& call = endpoint.post();
    if (!sends(call.verb) || result_of(event) != 0) return;
    const std::uint64_t payload = call.length() - endpoint.prefix;
    if (payload + frame::ip_overhead > endpoint.mtu)
      report(over_mtu, call.call, call.caller,
             "{} has {} bytes of payload, and an MTU of {} allows {}", call.name(), payload,
             endpoint.mtu, endpoint.mtu - frame::ip_overhead);
  }

  void report_drop(const Event& event) const {
    if (event.layout != frame::layout) return;
    const Frame parts = Frame::of(event.bytes);
    report(rule::dropped, event, "a {} is dropped: {}",
           parts.is_udp ? fmt::format("datagram of {} bytes from {} to {}", parts.payload.size(),
                                      parts.source.address.text(), parts.destination.address.text())
                        : "frame",
           explain_drop(event.name));
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet wire_rules() {
  return {{&frame_fields, &frame_payload, &over_mtu, &rule::dropped},
          make_judge<WireRules>,
          transport_name};
}

}  // namespace fabscope::usnic
