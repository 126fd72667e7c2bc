#include "core/transports/roce/capture/setup_rules.h"

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"
#include "core/transports/roce/wire/management.h"

namespace fabscope::roce {
namespace {

/// No connection manager repeats a message sooner, and few take longer to answer.
constexpr Time shortest_cm_timeout = std::chrono::milliseconds(100);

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

void SetupRules::on_datagram(ObjectId sender, const ObservedPacket& seen) {
  constexpr std::size_t ids_size = 8;
  const Packet& packet = seen.packet;
  const ByteView datagram = packet.mad();
  if (mad::management_class.get(datagram) != mad::connection_class) return;
  const ByteView message = datagram.subspan(mad::header_size);
  if (message.size() < ids_size) return;
  const std::uint64_t attribute = mad::attribute.get(datagram);
  const Key as_client{packet.source, packet.destination, cm::local_id.get32(message)};
  const Key as_server{packet.destination, packet.source, cm::remote_id.get32(message)};
  if (attribute == cm::request) {
    on_request(as_client, seen, message);
  } else if (attribute == cm::reject) {
    on_reject(sender, seen, message);
  } else if (attribute == cm::receipt) {
    // The server's is about the REQ, and the client's about the REP.
    if (const auto found = requests_.find(as_server); found != requests_.end())
      found->second.put_off = true;
    else if (const auto own = requests_.find(as_client); own != requests_.end())
      own->second.answered = own->second.confirmed = true;
  } else if (attribute == cm::reply) {
    if (const auto found = requests_.find(as_server); found != requests_.end())
      on_reply(found->second, seen);
  } else {
    // With one direction captured, the client's next message shows that it had its reply.
    for (const Key& key : {as_client, as_server})
      if (const auto found = requests_.find(key); found != requests_.end())
        found->second.answered = found->second.confirmed = true;
  }
  if (attribute == cm::disconnect_request &&
      message.size() >= cm::disconnect_qpn.offset + cm::disconnect_qpn.size)
    context_.add_disconnect(seen, Qpn{cm::disconnect_qpn.get32(message)});
}

void SetupRules::on_reply(Request& request, const ObservedPacket& seen) {
  request.answered = true;
  if (request.reply_count == 0 || seen.time - request.reply_time >= shortest_cm_timeout)
    ++request.reply_count;
  request.reply_time = seen.time;
}

void SetupRules::on_request(const Key& key, const ObservedPacket& seen, ByteView message) {
  constexpr std::size_t capacity = 65'536;
  if (requests_.size() >= capacity && !requests_.contains(key)) {
    std::erase_if(requests_, [](const auto& it) { return it.second.answered; });
    if (requests_.size() > capacity / 2) finish(seen.time);
  }
  Request& request = requests_[key];
  if (request.count != 0 && context_.may_be_copy(seen, request.time, raw(request.evidence.file)))
    return;
  request.time = latest_requests_[std::get<0>(key)] = seen.time;
  if (request.count++ == 0) request.evidence = seen.evidence;
  extend(request.evidence, seen.evidence);
  if (message.size() < cm::request_qpn.offset + cm::request_qpn.size) return;
  request.service_id = cm::service_id.get(message);
  request.qpn = Qpn{cm::request_qpn.get32(message)};
}

void SetupRules::on_reject(ObjectId sender, const ObservedPacket& seen, ByteView message) {
  const Packet& packet = seen.packet;
  // The client rejects a reply, or gives up its own request.
  Key key{packet.source, packet.destination, cm::local_id.get32(message)};
  if (!requests_.contains(key))
    key = {packet.destination, packet.source, cm::remote_id.get32(message)};
  Request& request = requests_[key];
  if (std::exchange(request.rejected, true)) return;
  const bool unanswered =
      !std::exchange(request.answered, true) && request.count > 1 && !request.put_off;
  const bool has_reason = message.size() >= cm::reject_reason.offset + cm::reject_reason.size;
  const std::uint64_t reason = has_reason ? cm::reject_reason.get(message) : 0;
  const std::string_view meaning = label_from<reject_reasons>(reason);
  Rule rule = rule::connect_failed;
  if (reason == stale_reason || reason == manager_redirect_reason ||
      reason == port_redirect_reason) {
    rule.severity = Severity::warning;
    request.may_try_again = true;
    request.reply_time = seen.time;
  }
  context_.judge.report(
      rule, seen.evidence, sender, "{} is rejected by {}{}{}{}", describe(key, request),
      packet.source.text(), has_reason ? fmt::format(" with reason {}", reason) : "",
      meaning.empty() ? "" : fmt::format(" ({})", meaning),
      unanswered ? fmt::format(", after it was sent {}", counted(request.count, "time")) : "");
}

std::string SetupRules::describe(const Key& key, const Request& request) {
  // The ids of IP-based connections end in a protocol and a port.
  const bool has_port = request.service_id >> 24U == 1;
  std::string service;
  if (request.service_id != 0)
    service = has_port ? fmt::format(" port {}", request.service_id & 0xffffU)
                       : fmt::format(" service {:#x}", request.service_id);
  return fmt::format("the REQ from {} to {}{}", end_text(std::get<0>(key), request.qpn),
                     std::get<1>(key).text(), service);
}

void SetupRules::settle(const Key& key, const Request& request, Time now) const {
  const auto say = [&](const Rule& rule, const std::string& what) {
    context_.judge.report(rule, request.evidence, context_.network(), "{} {}",
                          describe(key, request), what);
  };
  if (request.may_try_again && request.count != 0 &&
      now - request.reply_time >= shortest_cm_timeout &&
      latest_requests_.at(std::get<0>(key)) <= request.reply_time)
    say(rule::unanswered, fmt::format("is not tried again in the {} after its rejection",
                                      format_duration(now - request.reply_time)));
  if (request.rejected || request.confirmed) return;
  if (request.reply_count > 2) {
    say(rule::connect_failed,
        fmt::format("gets its REP {}, and no RTU follows: look at the path back to the client",
                    counted(request.reply_count, "time")));
  } else if (request.reply_count == 2) {
    say(rule::unanswered, "gets its REP twice, and the capture ends with no RTU");
  } else if (request.answered) {
    return;
  } else if (request.count > 1 && !request.put_off) {
    say(rule::connect_failed,
        fmt::format("is sent {} and gets no REP", counted(request.count, "time")));
  } else if (now - request.time >= shortest_cm_timeout || request.count > 1) {
    say(rule::unanswered,
        fmt::format("{} no REP in the {} that the capture went on. It cannot show whether the "
                    "connection was made: capture both directions, for longer",
                    request.put_off ? "is put off by an MRA, and gets" : "gets",
                    format_duration(now - request.time)));
  }
}

void SetupRules::finish(Time now) {
  for (const auto& [key, request] : std::exchange(requests_, {})) settle(key, request, now);
}

}  // namespace fabscope::roce
