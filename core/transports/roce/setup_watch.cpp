#include "core/transports/roce/setup_watch.h"

#include <fmt/core.h>

#include "core/trace/text.h"
#include "core/transports/roce/management.h"
#include "core/transports/roce/rules.h"

namespace fabscope::roce {
namespace {

constexpr std::uint64_t timeout_reason = 4;
constexpr std::uint64_t stale_reason = 10;
constexpr std::uint64_t manager_redirect_reason = 24;
constexpr std::uint64_t port_redirect_reason = 25;

constexpr auto reject_reasons =
    std::to_array<NamedValue>({{1, "no QP is available"},
                               {3, "no resources"},
                               {timeout_reason, "timeout"},
                               {5, "unsupported request"},
                               {6, "invalid communication id"},
                               {8, "invalid service id: nobody listens there"},
                               {9, "invalid transport type"},
                               {stale_reason, "stale connection"},
                               {12, "invalid GID"},
                               {13, "invalid LID"},
                               {14, "invalid service level"},
                               {15, "invalid traffic class"},
                               {manager_redirect_reason, "redirected to another manager"},
                               {port_redirect_reason, "redirected to another port"},
                               {26, "invalid path MTU"},
                               {27, "too few responder resources"},
                               {28, "the program refused it"},
                               {29, "invalid RNR retry count"},
                               {30, "duplicate communication id"}});

}  // namespace

void SetupWatch::on_datagram(ObjectId sender, const Sighting& sighting) {
  constexpr std::size_t ids_size = 8;
  const Packet& packet = sighting.packet;
  const ByteView datagram = packet.mad();
  if (mad::management_class.get(datagram) != mad::connection_class) return;
  const ByteView message = datagram.subspan(mad::header_size);
  if (message.size() < ids_size) return;
  const std::uint64_t attribute = mad::attribute.get(datagram);
  const Key as_client{packet.source, packet.destination, cm::local_id.get32(message)};
  const Key as_server{packet.destination, packet.source, cm::remote_id.get32(message)};
  if (attribute == cm::request) {
    on_request(as_client, sighting, message);
  } else if (attribute == cm::reject) {
    on_reject(sender, sighting, message);
  } else {
    // With one direction captured, the client's next message shows that it had its reply.
    for (const Key& key : {as_client, as_server})
      if (const auto found = requests_.find(key); found != requests_.end())
        found->second.answered = true;
  }
}

void SetupWatch::on_request(const Key& key, const Sighting& sighting, ByteView message) {
  constexpr std::size_t capacity = 65'536;
  constexpr Time mirror_delay = std::chrono::microseconds(500);
  if (requests_.size() >= capacity && !requests_.contains(key)) {
    std::erase_if(requests_, [](const auto& it) { return it.second.answered; });
    if (requests_.size() > capacity / 2) finish();
  }
  Request& request = requests_[key];
  if (request.count != 0 && sighting.time - request.time < mirror_delay) return;
  request.time = sighting.time;
  if (request.count++ == 0) request.evidence = sighting.evidence;
  extend(request.evidence, sighting.evidence);
  if (message.size() < cm::request_qpn.offset + cm::request_qpn.size) return;
  request.service_id = cm::service_id.get(message);
  request.qpn = Qpn{cm::request_qpn.get32(message)};
}

void SetupWatch::on_reject(ObjectId sender, const Sighting& sighting, ByteView message) {
  const Packet& packet = sighting.packet;
  // The client rejects a reply, or gives up its own request.
  Key key{packet.source, packet.destination, cm::local_id.get32(message)};
  if (!requests_.contains(key))
    key = {packet.destination, packet.source, cm::remote_id.get32(message)};
  Request& request = requests_[key];
  if (std::exchange(request.rejected, true)) return;
  const bool unanswered = !std::exchange(request.answered, true) && request.count > 1;
  const bool has_reason = message.size() >= cm::reject_reason.offset + cm::reject_reason.size;
  const std::uint64_t reason = has_reason ? cm::reject_reason.get(message) : 0;
  const std::string_view meaning = label_from<reject_reasons>(reason);
  Rule rule = rule::connect_failed;
  if (reason == stale_reason || reason == manager_redirect_reason || reason == port_redirect_reason)
    rule.severity = Severity::warning;
  judge_.report(
      rule, sighting.evidence, sender,
      fmt::format(
          "{} is rejected by {}{}{}{}", describe(key, request), packet.source.text(),
          has_reason ? fmt::format(" with reason {}", reason) : "",
          meaning.empty() ? "" : fmt::format(" ({})", meaning),
          unanswered ? fmt::format(", after it was sent {}", counted(request.count, "time")) : ""));
}

std::string SetupWatch::describe(const Key& key, const Request& request) {
  // The ids of IP-based connections end in a protocol and a port.
  const bool has_port = request.service_id >> 24U == 1;
  std::string service;
  if (request.service_id != 0)
    service = has_port ? fmt::format(" port {}", request.service_id & 0xffffU)
                       : fmt::format(" service {:#x}", request.service_id);
  return fmt::format("the REQ from {} to {}{}", end_text(std::get<0>(key), request.qpn),
                     std::get<1>(key).text(), service);
}

void SetupWatch::settle(const Key& key, const Request& request) const {
  if (!request.answered && request.count > 1)
    judge_.report(rule::connect_failed, request.evidence, network_,
                  fmt::format("{} is sent {} and gets no REP", describe(key, request),
                              counted(request.count, "time")));
}

void SetupWatch::finish() {
  for (const auto& [key, request] : std::exchange(requests_, {})) settle(key, request);
}

}  // namespace fabscope::roce
