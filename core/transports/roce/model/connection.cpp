#include "core/transports/roce/model/connection.h"

#include <cassert>

#include "core/base/forget_ended.h"

namespace fabscope::roce {
namespace {

constexpr std::string_view send_callback_name = "complete";
constexpr std::string_view receive_callback_name = "receive";

Port::Setup adapter(Machine& machine, Node& node, const std::string& name) {
  return {&node, machine.tracer.create(node.subject.in(transport_name), ObjectType::device, name)};
}

}  // namespace

Cable::Cable(Machine& machine, std::string_view name, Node& near, Node& far, bool over_ipv4)
    : near_(machine, adapter(machine, near, fmt::format("{}.near", name))),
      far_(machine, adapter(machine, far, fmt::format("{}.far", name))),
      over_ipv4_(over_ipv4) {
  subject = {near_.placement.actor, transport_name};
  implementer = subject.id;
  near_.connect(far_, fmt::format("{} to far", name));
  far_.connect(near_, fmt::format("{} to near", name));
}

ResourcePtr Cable::keep(ResourcePtr connection) {
  forget_ended(connections_, [](const ResourcePtr& it) { return it->destroyed; });
  return connections_.emplace_back(std::move(connection));
}

Address Cable::address(Side side) {
  const MacAddress& mac = port(side).headers.source;
  if (!over_ipv4_) return Address::link_local(mac);
  return Address::from(std::array<std::uint8_t, 4>{10, mac[3], mac[4], mac[5]});
}

Endpoint::Endpoint(Port& port, MemoryKeys& keys, Subject connection, Qpn qpn)
    : port_(port),
      keys_(keys),
      queue_pair_(port, *this, {connection, qpn, "RST", "ERR"}),
      receive_callback_(port.machine.tracer.register_callback(queue_pair_.subject(),
                                                              receive_callback_name, false)) {}

void Endpoint::send(std::size_t size) {
  const ActingAs device(port_.machine.tracer, port_.placement.actor);
  enqueue({.size = size});
}

bool Endpoint::post(const WorkRequest& request, std::optional<LocalRange> local) {
  const ActingAs device(port_.machine.tracer, port_.placement.actor);
  Posted posted{request, request.target.length, local.value_or(LocalRange())};
  if (!local) {
    Node& node = port_.node;
    posted.scratch = node.memory.provide(queue_pair_.subject(), "local", posted.size);
    if (request.verb() == Verb::write)
      posted.scratch->store(0, pattern_bytes(posted.size, port_.machine.next_serial()));
    posted.local.address = node.bus.map(queue_pair_.subject(), "local", posted.scratch, posted.size,
                                        posted.direction());
    if (posted.local.address == BusAddress::none) {
      node.memory.free(*posted.scratch);
      return false;
    }
  }
  enqueue(std::move(posted));
  return true;
}

void Endpoint::enqueue(Posted posted) {
  posted.callback =
      port_.machine.tracer.register_callback(queue_pair_.window(), send_callback_name, true);
  owed_.push_back(std::move(posted));
  if (queue_pair_.failed()) failed();
  queue_pair_.kick();
}

void Endpoint::post_receives(std::size_t size, std::uint32_t count) {
  receives_.push_back({size, count});
}

void Endpoint::close() {
  while (!owed_.empty()) send_done(Status::flushed);
  port_.machine.tracer.remove_callback(receive_callback_, receive_callback_name);
  queue_pair_.destroy();
}

bool Endpoint::may_use(const Posted& posted, std::uint32_t rights) const {
  return posted.scratch ||
         keys_.allows(posted.local.key, posted.local.address, posted.size, rights);
}

WorkQueues::Fetch Endpoint::fetch_send(Bytes& payload) {
  if (fetched_count_ == owed_.size()) return Fetch::empty;
  const Posted& posted = owed_[fetched_count_++];
  const Verb verb = posted.request.verb();
  if (verb == Verb::send) payload = pattern_bytes(posted.size, port_.machine.next_serial());
  if (verb != Verb::write || posted.size == 0) return Fetch::ready;
  payload.resize(posted.size);
  return may_use(posted, 0) && port_.node.bus.dma_read(posted.local.address, payload)
             ? Fetch::ready
             : Fetch::failed;
}

WorkRequest Endpoint::fetched_request() const { return owed_[fetched_count_ - 1].request; }

bool Endpoint::store_response(std::size_t offset, ByteView bytes) {
  assert(fetched_count_ != 0);
  const Posted& posted = owed_.front();
  return may_use(posted, access::local_write) &&
         port_.node.bus.dma_write(posted.local.address + offset, bytes);
}

void Endpoint::send_done(Status status) {
  assert(!owed_.empty() && fetched_count_ <= owed_.size());
  const Posted posted = std::move(owed_.front());
  owed_.pop_front();
  if (fetched_count_ != 0) --fetched_count_;
  if (posted.scratch) {
    port_.node.bus.unmap(posted.local.address, posted.size, posted.direction());
    port_.node.memory.free(*posted.scratch);
  }
  Tracer& tracer = port_.machine.tracer;
  tracer.enter_callback(posted.callback, send_callback_name, raw(status), 0);
  tracer.leave_callback(posted.callback, send_callback_name);
}

WorkQueues::Receive Endpoint::fetch_receive() {
  if (receives_.empty()) return {};
  const std::size_t size = receives_.front().size;
  if (--receives_.front().count == 0) receives_.pop_front();
  return {Fetch::ready, size};
}

void Endpoint::receive_done(Status status, std::size_t size) {
  Tracer& tracer = port_.machine.tracer;
  tracer.enter_callback(receive_callback_, receive_callback_name, raw(status), size);
  tracer.leave_callback(receive_callback_, receive_callback_name);
}

void Endpoint::failed() {
  while (!owed_.empty()) send_done(Status::flushed);
}

Subject Connection::create_subject(Cable& cable, std::string_view name) {
  subject = tracer_.create(cable.subject, ObjectType::endpoint, name);
  implementer = cable.implementer;
  return subject;
}

Connection::Connection(Cable& cable, std::string_view name, Path path)
    : tracer_(cable.port(Side::near).machine.tracer),
      near_(cable.port(Side::near), cable.keys(Side::near), create_subject(cable, name),
            cable.next_qpn()),
      far_(cable.port(Side::far), cable.keys(Side::far), subject, cable.next_qpn()) {
  path.local = cable.address(Side::near);
  path.remote = cable.address(Side::far);
  path.remote_qpn = far_.queue_pair().path().qpn;
  near_.queue_pair().connect(path, far_.queue_pair().subject().id, "RTS");
  std::swap(path.local, path.remote);
  std::swap(path.send_psn, path.receive_psn);
  path.remote_qpn = near_.queue_pair().path().qpn;
  far_.queue_pair().connect(path, near_.queue_pair().subject().id, "RTS");
}

void Connection::close() {
  near_.close();
  far_.close();
  tracer_.destroy(subject);
}

}  // namespace fabscope::roce
