#include "app/host/wire/conform/peer.h"

#include <bit>

#include "core/transports/verbs/wire/cm_message.h"

namespace fabscope::conform {
namespace {

using verbs::CmMessage;

constexpr std::uint32_t outstanding_reads = 1;

void send_to_manager(Link& link, const CmMessage& message) {
  const Bytes datagram = message.encode();
  link.send(CmMessage::qpn,
            {.opcode = roce::opcode::ud_send_only, .payload = datagram, .qkey = CmMessage::qkey});
}

/// Its answer, unless that does not come after a few tries.
std::optional<CmMessage> ask_manager(Link& link, const CmMessage& question, Time patience,
                                     int tries) {
  for (; tries > 0; --tries) {
    send_to_manager(link, question);
    const Time deadline = link.now() + patience;
    while (const auto frame = link.receive(CmMessage::qpn, deadline))
      if (auto message = CmMessage::decode(frame->packet().mad());
          message && message->remote_id == question.local_id && message->type != roce::cm::receipt)
        return message;
  }
  return std::nullopt;
}

std::uint32_t ipv4_number(const IpAddress& ip) {
  return static_cast<std::uint32_t>(read_big_endian(ip.on_wire()));
}

}  // namespace

Peer::Peer(Link& wire_link, Settings given) : link(wire_link), settings(std::move(given)) {
  if (!settings.command.empty()) agent_ = std::make_unique<Agent>(settings.command, link);
  if (settings.numbers) fixed_psn_ = settings.numbers->psn;
}

void Peer::require_support(const Trial& trial) const {
  for (const Work& work : trial.work)
    if (!settings.ops.contains(work.op))
      throw NotSupported("--ops has no {}", op_names[raw(work.op)]);
  if (agent_) return;
  const Flaw flaw = trial.work.back().flaw;
  if (trial.role == Role::requester || trial.has(Mishap::no_receive) || trial.first_psn ||
      flaw == Flaw::overflows_receive)
    throw NotSupported("it needs --setup");
  if (settings.numbers && flaw != Flaw::none && !settings.is_one_trial)
    throw NotSupported("it ends the one connection of --qpn, so run it by itself");
}

Connection Peer::connect(const Trial& trial) {
  require_support(trial);
  // Each has other numbers, so that what is left of the one before cannot be taken for it.
  ++connection_count_;
  Connection connection{.own_qpn = roce::Qpn{0x1000 + connection_count_ % 0x10'0000},
                        .first_psn = trial.first_psn.value_or(roce::Psn(1000)),
                        .timeout_code = trial.has_timer ? settings.timeout_code : 0,
                        .region = settings.region.value_or(roce::Target())};
  // The longest RNR wait is four times this.
  if (trial.has(Mishap::long_rnr)) connection.timeout_code = std::min(connection.timeout_code, 15U);
  if (agent_) connect_by_agent(trial, connection);
  link.find_peer(settings.patience);
  if (settings.port) connect_by_manager(connection);
  if (!settings.numbers) return connection;
  if (!fixed_psn_)
    throw InputError("the one connection of --qpn is in doubt, after the failure before");
  connection.qpn = settings.numbers->qpn;
  connection.own_qpn = settings.numbers->own_qpn;
  connection.first_psn = *fixed_psn_;
  connection.is_fresh = false;
  return connection;
}

void Peer::connect_by_agent(const Trial& trial, Connection& connection) {
  const Agent::Answer answer = agent_->ask(fmt::format(
      "connect address={} qpn={} psn={} mtu={} timeout={} retry={} rnr_timer={}",
      link.own_ip().text(), raw(connection.own_qpn), connection.first_psn.value(), settings.mtu,
      connection.timeout_code, trial.retry_count, Connection::rnr_timer_code));
  const auto key_of = [](std::uint64_t it) { return roce::Key{static_cast<std::uint32_t>(it)}; };
  connection.qpn = roce::Qpn{static_cast<std::uint32_t>(answer["qpn"])};
  connection.region = {
      answer["address"], key_of(answer["rkey"]),
      static_cast<std::uint32_t>(std::min<std::uint64_t>(answer["bytes"], INT32_MAX))};
  if (const auto key = answer.find("read_only_rkey")) connection.read_only_key = key_of(*key);
}

void Peer::connect_by_manager(Connection& connection) {
  // A manager takes the numbers of an earlier run for a stale connection.
  const auto wall_time = std::chrono::system_clock::now().time_since_epoch();
  const std::uint64_t salt = link.wire().descriptor()
                                 ? static_cast<std::uint64_t>(wall_time.count()) / 1000
                                 : connection_count_;
  const std::uint64_t id = salt % UINT32_MAX + 1;
  const CmMessage request{
      .type = roce::cm::request,
      .transaction = id,
      .local_id = id,
      .parameters = {.qpn = connection.own_qpn,
                     .responder_resources = 0,
                     .initiator_depth = outstanding_reads,
                     .retry_count = 6,
                     .rnr_retry = 6},
      .psn = connection.first_psn.value(),
      .guid = 0x0200'0000'0000'0000 | id,
      .port_space = raw(verbs::PortSpace::tcp),
      .source = {.ip = ipv4_number(link.own_ip()), .port = 50'000},
      .destination = {.ip = ipv4_number(link.peer_ip()), .port = settings.port.value_or(0)},
      .mtu_code = static_cast<std::uint64_t>(std::countr_zero(settings.mtu)) - 7,
      .ack_timeout = settings.timeout_code};
  const auto reply = ask_manager(link, request, settings.patience, 5);
  if (!reply) throw outside::WireClosed("the peer's connection manager does not answer");
  if (reply->type != roce::cm::reply)
    throw InputError("the peer rejects the connection to port {}, for the reason {}",
                     *request.destination.port, reply->reason);
  CmMessage ready = reply->answer(roce::cm::ready);
  send_to_manager(link, ready);
  connection.qpn = reply->parameters.qpn;
  connection.first_psn = roce::Psn(reply->psn);
  if (const ByteView data = reply->private_data; !settings.region)
    connection.region = {read_big_endian(data.first(8)),
                         roce::Key{static_cast<std::uint32_t>(read_big_endian(data.subspan(8, 4)))},
                         static_cast<std::uint32_t>(read_big_endian(data.subspan(12, 4)))};
  CmMessage farewell = reply->answer(roce::cm::disconnect_request);
  farewell.parameters.qpn = connection.qpn;
  hang_up_ = [this, farewell] {
    static_cast<void>(ask_manager(link, farewell, settings.patience, 1));
  };
}

void Peer::disconnect(std::optional<roce::Psn> next_psn) {
  fixed_psn_ = next_psn;
  if (const auto hang_up = std::exchange(hang_up_, {})) hang_up();
}

}  // namespace fabscope::conform
