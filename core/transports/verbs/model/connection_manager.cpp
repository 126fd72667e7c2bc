#include "core/transports/verbs/model/connection_manager.h"

#include "core/transports/verbs/model/cm_id.h"

namespace fabscope::verbs {

ConnectionManager::ConnectionManager(Adapter& adapter)
    : adapter_(adapter),
      patience_(adapter.machine.scheduler, adapter.name + " cm patience", adapter.port.placement,
                [this] { retry_early_requests(false); }) {
  adapter.port.attach(CmMessage::qpn, *this);
}

std::uint16_t ConnectionManager::take_port(PortSpace space, std::uint16_t port, CmId& holder) {
  constexpr std::uint32_t lowest = 32'768;
  constexpr std::uint32_t range = 28'232;
  for (std::uint32_t tried = 0; port == 0 && tried < range; ++tried) {
    const auto next = static_cast<std::uint16_t>(lowest + port_count_++ % range);
    if (holder_of(space, next) == nullptr) port = next;
  }
  if (port != 0) ports_[{space, port}] = &holder;
  return port;
}

std::uint32_t ConnectionManager::enrol(CmId& id) {
  const std::uint32_t number = (adapter_.plug.ip << 24U) + ++id_count_;
  ids_[number] = &id;
  return number;
}

void ConnectionManager::forget(const CmId& id) {
  ids_.erase(id.number);
  if (holder_of(id.space, id.local().port) == &id) ports_.erase({id.space, id.local().port});
  const std::pair peer{*id.remote().ip, id.peer_number()};
  if (entry_or(passive_ids_, peer) == &id) passive_ids_.erase(peer);
}

void ConnectionManager::send(std::uint32_t ip, const CmMessage& message) {
  outbox_.emplace_back(std::pair(ip, message));
  resume();
}

void ConnectionManager::resume() {
  for (; !outbox_.empty(); outbox_.pop_front()) {
    if (const auto* letter = std::get_if<1>(&outbox_.front()))
      transmit(letter->first, letter->second);
    else if (std::get<Hold>(outbox_.front()).is_on())
      return;
  }
}

void ConnectionManager::transmit(std::uint32_t ip, const CmMessage& message) {
  const ActingAs device(adapter_.machine.tracer, adapter_.subject.id);
  const Bytes datagram = message.encode();
  adapter_.port.send({.local = adapter_.gid(0),
                      .remote = address_of(ip),
                      .qpn = CmMessage::qpn,
                      .remote_qpn = CmMessage::qpn},
                     {.opcode = roce::opcode::ud_send_only,
                      .psn = std::exchange(next_psn_, next_psn_ + 1),
                      .payload = datagram,
                      .qkey = CmMessage::qkey});
}

CmId* ConnectionManager::facing(std::uint32_t ip, const CmMessage& message) const {
  // A REQ, and a REJ that takes one back, cannot know our number.
  if (message.remote_id == 0) return entry_or(passive_ids_, {ip, message.local_id});
  CmId* id = entry_or(ids_, message.remote_id);
  return id != nullptr && id->remote().ip == ip ? id : nullptr;
}

void ConnectionManager::handle(const roce::Incoming& packet) {
  const std::optional<CmMessage> message = CmMessage::decode(packet.mad());
  if (!message || !packet.source.is_ipv4()) return;
  const auto ip =
      static_cast<std::uint32_t>(read_big_endian(ByteView(packet.source.bytes).last(4)));
  adapter_.machine.scheduler.note_progress();
  if (CmId* id = facing(ip, *message))
    id->on_message(*message);
  else if (message->type == roce::cm::request)
    on_request(ip, *message, true);
  else if (message->type == roce::cm::disconnect_request)
    send(ip, message->answer(roce::cm::disconnect_reply));
}

void ConnectionManager::note_listener(std::uint16_t port) {
  listened_ports_.insert(port);
  if (!early_requests_.empty()) adapter_.later([this] { retry_early_requests(true); });
}

void ConnectionManager::retry_early_requests(bool may_wait) {
  for (const auto& [ip, request] : std::exchange(early_requests_, {}))
    if (facing(ip, request) == nullptr) on_request(ip, request, may_wait);
  if (early_requests_.empty()) patience_.cancel();
}

void ConnectionManager::on_request(std::uint32_t ip, const CmMessage& request, bool may_wait) {
  CmMessage rejection = request.answer(roce::cm::reject);
  rejection.reason = reject_reason::consumer;
  CmId* listener = holder_of(static_cast<PortSpace>(request.port_space), request.destination.port);
  if (listener == nullptr || listener->state() != CmState::listening) {
    // perftest's server listens anew for each step, and counts on real resolutions taking time.
    if (may_wait && adapter_.has_slow_callers &&
        listened_ports_.contains(request.destination.port)) {
      early_requests_.emplace_back(ip, request);
      if (!patience_.pending())
        patience_.wake_at(adapter_.machine.tracer.now + std::chrono::milliseconds(500));
      return;
    }
    adapter_.refuse(adapter_.subject,
                    {problem::cm_no_listener, {.given = *request.destination.port, .address = ip}});
    rejection.reason = reject_reason::invalid_service;
  } else if (CmId* newcomer = listener->admit(ip, request)) {
    passive_ids_[{ip, request.local_id}] = newcomer;
    return;
  }
  send(ip, rejection);
}

}  // namespace fabscope::verbs
