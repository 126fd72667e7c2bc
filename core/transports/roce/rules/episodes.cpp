#include "core/transports/roce/rules/episodes.h"

#include <cmath>

#include "core/base/text.h"

namespace fabscope::roce {

std::string ResendEpisode::text() const {
  return fmt::format("{} ({} bytes) sent again from PSN {}{}", counted(packet_count, "packet"),
                     byte_count, from.value(),
                     round_count > 1 ? fmt::format(" in {} rounds", round_count) : "");
}

void ResendEpisode::report(const ObservedEndpoint& endpoint, std::string_view remark) const {
  const auto say = [&](const Rule& rule, std::string_view why) {
    endpoint.report(rule, evidence, blame.value_or(endpoint.network), "{}{}{}", text(), why,
                    remark);
  };
  const auto ticks = static_cast<double>(std::max(silence, ack_timeout(1) / 2).count()) / 4096;
  switch (cause) {
    case Cause::rnr: break;
    case Cause::nak: say(rule::go_back_n, " after a sequence NAK"); break;
    case Cause::lost_response: say(rule::go_back_n, " after a lost response"); break;
    case Cause::unseen_nak:
      say(rule::go_back_n, ", too soon for a timeout, so after a NAK that was not seen");
      break;
    case Cause::timeout:
      say(rule::timeout, fmt::format(" after {} of silence, which suggests timeout code {}",
                                     format_duration(silence), std::lround(std::log2(ticks))));
      break;
  }
}

void RnrEpisode::report(const ObservedEndpoint& endpoint, std::string_view remark) const {
  endpoint.report(rule::rnr, evidence, endpoint.peer, "{}{} for PSN {}, with a wait of {}{}",
                  count >= storm_count ? "a storm of " : "", counted(count, "RNR NAK"), psn.value(),
                  format_duration(delay), remark);
}

void RnrEpisode::report_exhaustion(const ObservedEndpoint& endpoint, const Evidence& last,
                                   std::uint32_t refusal_count, std::string_view remark) const {
  endpoint.report(rule::rnr_exhausted, last, endpoint.peer,
                  "PSN {} was refused {} for lack of a receive buffer{}", psn.value(),
                  counted(refusal_count, "time"), remark);
}

void report_refusal(const ObservedEndpoint& endpoint, const ObservedPacket& nak,
                    const RequestHistory& history) {
  constexpr std::array<std::string_view, 3> meanings{", invalid request", ", remote access error",
                                                     ", remote operational error"};
  const std::uint32_t syndrome = nak.packet.syndrome();
  std::string request = fmt::format("PSN {}", nak.packet.psn.value());
  if (const RequestHistory::Sent* sent = history.find(nak.packet.psn)) {
    request = fmt::format("{} with {}", opcode_name(sent->opcode), request);
    if (sent->has_target)
      request +=
          fmt::format(" ({} bytes at {:#x}, R_Key {:#x})", sent->length, sent->address, sent->key);
  }
  const std::uint32_t kind = syndrome - aeth::invalid_request_nak;
  endpoint.report(syndrome == aeth::access_nak ? rule::access_error : rule::remote_error,
                  nak.evidence, syndrome == aeth::operational_nak ? endpoint.peer : endpoint.user,
                  "{} is refused with NAK {:#x}{}", request, syndrome,
                  kind < meanings.size() ? meanings[kind] : "");
}

}  // namespace fabscope::roce
