// Sending node messages, and the workers that receive them.

#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

Event message_event(Action action, const MessageBytes& bytes, const Endpoint* about) {
  Event event{.action = action, .name = names::nodemsg, .layout = message_layout, .bytes = bytes};
  if (about != nullptr) event.set(Sending{.endpoint = about->subject.id});
  return event;
}

std::deque<Seq>& sendings(const Link& link, NodeId from, NodeId to) {
  return link.queue_pair.path().wire->sendings[from < to ? 0 : 1];
}

void remember(Link& link, const Message& message) {
  constexpr std::size_t history_size = 16;
  link.history.push_front(message);
  if (link.history.size() > history_size) link.history.pop_back();
}

}  // namespace

QueuePair* Driver::queue_pair_of(const Peer& peer) {
  return peer.link ? &peer.link->queue_pair : nullptr;
}

Task<int> Driver::send(Peer& to, Message message, const Endpoint* about) {
  // Both have to outlast a wait for room.
  const std::shared_ptr<Link> link = to.link;
  const auto kept = about == nullptr ? nullptr : about->shared_from_this();
  const bool exempt = message.uop == Opcode::init || message.uop == Opcode::exit;
  const auto usable = [&] {
    return link && link->queue_pair.joined() && (exempt || to.alive()) &&
           (about == nullptr || !about->stopped);
  };
  if (!usable()) co_return -ENODEV;
  if (link->senders.empty() && transmit(to, message, about)) co_return 0;

  const Time start = tracer.now;
  const WaitLimit limit = within(ring_full_timeout);
  const ObjectId self = link->senders.emplace_back(tracer.context.thread);
  QueuePair& pair = link->queue_pair;
  const auto is_due = [&] {
    return !usable() || (link->senders.front() == self && pair.outbound.space() >= message_size);
  };
  bool is_sent = false;
  while (!is_sent) {
    const Wake wake = co_await wait(pair.space_freed, to.subject, "the node ring", is_due, limit);
    if (wake != Wake::woken || !usable()) break;
    // Upstream looks once a millisecond.
    co_await sleep(machine.scheduler, ring_full_step - (tracer.now - start) % ring_full_step);
    co_await thaw();
    is_sent = usable() && transmit(to, message, about);
  }
  std::erase(link->senders, self);
  pair.space_freed.wake_all();
  if (is_sent) co_return 0;
  const MessageBytes bytes = message.encode();
  tracer.emit(to.subject, message_event(Action::dropped, bytes, about));
  co_return -ENODEV;
}

bool Driver::transmit(Peer& to, const Message& message, const Endpoint* about) {
  // It is put aside meanwhile, since it may send too.
  if (auto liar = std::exchange(eavesdropper, {}); liar && liar(to, message))
    eavesdropper = std::move(liar);
  Link& link = *to.link;
  Ring& ring = link.queue_pair.outbound;
  if (ring.space() < message_size) return false;
  const MessageBytes bytes = message.encode();
  tracer.emit(link.port, message_event(Action::sent, bytes, about));
  sendings(link, id, to.id).push_back(tracer.context.cause);
  remember(link, message);
  ring.write(bytes);
  ring.commit();
  if (to.id == id)
    kick(to);
  else
    link.queue_pair.path().ring(link.remote_doorbell);
  return true;
}

Task<std::optional<Message>> Driver::ask(Peer& to, Message request, std::size_t slot,
                                         Endpoint* about) {
  // These handles are never reused, so that a late reply finds nothing.
  constexpr std::uint64_t first_request = 0x1'0000;
  const Handle handle{first_request + (request_count_++ << 4U | raw(id))};
  request.payload[slot] = raw(handle);
  WaitQueue& waiters = about == nullptr ? changed : about->changed;
  const Request& pending = requests_[handle] = {request.uop, &to, &waiters};
  const std::shared_ptr<Link> link = to.link;
  const auto ended = [&] { return pending.reply || !to.alive() || to.link != link; };
  if (co_await send(to, request, about) == 0)
    co_await persist(to.id, waiters, about == nullptr ? to.subject : about->subject, "a reply",
                     ended);
  co_return requests_.extract(handle).mapped().reply;
}

void Driver::complete(const Peer& from, const Message& reply, std::size_t slot, Opcode request) {
  const auto found = requests_.find(reply.handle(slot));
  if (found == requests_.end()) return;
  Request& pending = found->second;
  const Opcode asked = pending.uop == Opcode::sig_remote ? Opcode::sig_local : pending.uop;
  if (asked != request || pending.peer != &from || pending.reply) return;
  pending.reply = reply;
  pending.waiters->wake_all();
}

Task<int> Driver::send_tests(Peer& to, std::uint64_t count) {
  constexpr std::uint64_t last_counter = 2000;
  if (!fabric.options.tests) co_return -EOPNOTSUPP;
  const std::shared_ptr<Link> link = to.link;
  for (; count > 0; --count) {
    if (!link || to.link != link || !to.alive()) co_return -ENODEV;
    if (link->tests_sent > last_counter) co_return -ERANGE;
    if (const int error = co_await send(
            to, {.dst = {to.id}, .uop = Opcode::test, .payload = {link->tests_sent++}});
        error != 0)
      co_return error;
  }
  co_return 0;
}

void Driver::on_doorbell(NodeId from, Doorbell doorbell) {
  Peer& sender = peer(from);
  if (!sender.link || sender.link->own_doorbell != doorbell) return;
  tracer.emit(sender.link->queue_pair.subject(),
              {.action = Action::delivered, .name = names::doorbell},
              DoorbellRing{.doorbell = doorbell});
  kick(sender);
}

void Driver::kick(Peer& peer) {
  if (hung || std::exchange(peer.draining, true)) return;
  spawn(fmt::format("from-{}", raw(peer.id)),
        peer.id == id ? drain_loopback() : handle_interrupt(peer));
}

Task<> Driver::handle_interrupt(Peer& peer) {
  const auto talking = [&] { return peer.alive() || peer.state == DeviceState::stopping; };
  while (!hung && peer.link) {
    const std::shared_ptr<Link> link = peer.link;
    QueuePair& pair = link->queue_pair;
    if (is_host() && pair.get(qp::blast) != 0) {
      pair.set(qp::blast, 0);
      wake_waiters();
    }
    const bool listening = pair.joined() ? talking() : is_host() && peer.state == DeviceState::init;
    MessageBytes bytes{};
    if (!listening || !pair.inbound.get_next(bytes)) break;
    hear(peer);
    co_await deliver(peer, Message::decode(bytes));
    if (pair.joined() && talking()) pair.inbound.update_read_ptr();
    co_await yield(machine.scheduler);
  }
  peer.draining = false;
}

int Driver::setup_loopback() {
  Peer& self = peer(id);
  QueuePair& pair = add_link(self).queue_pair;
  int error = pair.setup_connect(fabric.options.node_ring_size);
  if (error == 0) error = pair.setup_connect_response(pair.address());
  if (error == 0)
    set_state(self, DeviceState::running);
  else
    unlink(self);
  return error;
}

void Driver::destroy_loopback() {
  for (const LoopbackMessage& entry : std::exchange(loopback_list_, {}))
    node.memory.free(*entry.block);
  unlink(peer(id));
}

int Driver::handle_loopback_messages() {
  QueuePair* pair = queue_pair_of(peer(id));
  while (pair != nullptr && pair->inbound.count(message_size) >= message_size) {
    BlockPtr block = node.memory.allocate(peer(id).subject, "loopb_msg", message_size);
    if (!block) return -ENOMEM;
    MessageBytes bytes{};
    pair->inbound.get_next(bytes);
    pair->inbound.update_read_ptr();
    loopback_list_.push_back({std::move(block), Message::decode(bytes)});
    if (!std::exchange(running_loopback_, true)) spawn("loopback", run_loopback_list());
  }
  return 0;
}

Task<> Driver::drain_loopback() {
  // Upstream would leave the message until another is sent, which may be never.
  constexpr int max_attempts = 1000;
  for (int attempt = 0; attempt < max_attempts && !hung && handle_loopback_messages() != 0;
       ++attempt)
    co_await sleep(machine.scheduler, ring_full_step);
  peer(id).draining = false;
}

Task<> Driver::run_loopback_list() {
  for (co_await thaw(); !loopback_list_.empty(); co_await thaw()) {
    const LoopbackMessage entry = std::move(loopback_list_.front());
    loopback_list_.pop_front();
    node.memory.free(*entry.block);
    co_await deliver(peer(id), entry.message);
    co_await yield(machine.scheduler);
  }
  running_loopback_ = false;
}

Task<> Driver::deliver(Peer& from, Message message) {
  Link& link = *from.link;
  if (std::deque<Seq>& causes = sendings(link, from.id, id); !causes.empty()) {
    tracer.context.cause = causes.front();
    causes.pop_front();
  }
  const MessageBytes bytes = message.encode();
  tracer.emit(link.port, message_event(Action::delivered, bytes, nullptr));
  remember(link, message);
  machine.scheduler.note_progress();
  if (from.alive() || message.uop == Opcode::init || message.uop == Opcode::exit)
    co_await dispatch(from, message);
}

Task<> Driver::dispatch(Peer& from, Message message) {
  using enum Opcode;
  switch (message.uop) {
    case alloc_gnt:
    case alloc_rej: complete(from, message, 2, alloc_req); break;
    case mark_ack:
    case mark_nack: complete(from, message, 1, mark); break;
    case wait_ack:
    case wait_nack: complete(from, message, 1, wait); break;
    case sig_ack:
    case sig_nack: complete(from, message, 3, sig_local); break;
    case node_wake_up_ack:
    case node_wake_up_nack: note_wake_up(from, message); break;
    case node_remove: co_await handle_remove(from, message); break;
    case free_phys:
    case test: break;
    case mark:
    case wait:
    case sig_local:
    case sig_remote:
    case proxy_dma:
    case proxy_ordered_dma: co_await Transfers::handle(*this, from, message); break;
    case alloc_req:
    case free_virt:
    case register_:
    case register_ack:
    case register_nack:
    case unregister:
    case unregister_ack:
    case unregister_nack:
    case munmap: co_await Windows::handle(*this, from, message); break;
    case client_sent:
    case client_rcvd:
      if (Endpoint* endpoint = Endpoint::find(*this, from, message.handle(0)))
        endpoint->changed.wake_all();
      break;
    default:
      if (message.uop >= cnct_req && message.uop <= discnt_ack)
        co_await Endpoint::handle_connection(*this, from, message);
      else if (message.uop == get_node_info && !is_host())
        complete(from, message, 3, get_node_info);
      else
        co_await manage(from, message);
  }
}

}  // namespace fabscope::scif
