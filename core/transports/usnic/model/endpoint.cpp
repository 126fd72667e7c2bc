// An endpoint's life: open, bind, enable and close.

#include "core/transports/usnic/model/endpoint.h"

#include <algorithm>

namespace fabscope::usnic {
namespace {

/// Nothing if it would need too many credits.
std::optional<Endpoint::Limits> limits_for(const std::optional<QueueAttributes>& given,
                                           bool prefix) {
  const QueueAttributes attr = given.value_or(QueueAttributes());
  const std::uint64_t iov_limit = attr.iov_limit == 0 ? default_sge : attr.iov_limit;
  const std::uint64_t size = attr.size == 0 ? max_credits / default_sge : attr.size;
  if (iov_limit > max_credits || size > max_credits) return std::nullopt;
  const std::uint64_t credits = size * (prefix ? iov_limit : iov_limit + 1);
  if (credits > max_credits) return std::nullopt;
  return Endpoint::Limits{iov_limit, WorkRing::size_for(credits, smallest_work_ring)};
}

}  // namespace

Opened<Endpoint> Endpoint::open(Device& device, std::string_view name, Info& info) {
  const bool prefix = (info.mode & fi::msg_prefix) != 0;
  if ((info.caps & ~supported_caps) != 0) return {.error = -EBADF};
  if (info.handle != 0) return {.error = -EINVAL};
  const std::optional<Limits> sending = limits_for(info.tx_attr, prefix);
  const std::optional<Limits> receiving = limits_for(info.rx_attr, prefix);
  if (!sending || !receiving) return {.error = -EINVAL};
  if (prefix && !info.ep_attr) return {.error = -EBADF};
  const SocketAddress local = info.src_addrlen == 0 ? SocketAddress() : info.src_addr;
  if (local.ip != 0 && local.ip != device.facts.ip) return {.error = -EADDRNOTAVAIL};
  if (local.port != 0 && !device.reserve_port(local.port)) return {.error = -EADDRINUSE};
  if (prefix && info.ep_attr) info.ep_attr->msg_prefix_size = prefix_size;

  const std::uint64_t api = info.fabric_attr ? info.fabric_attr->api_version : 0;
  auto endpoint = std::make_shared<Endpoint>(
      device, name,
      Settings{.prefix = prefix,
               .api = api == 0 ? version(1, 5) : static_cast<Version>(api),
               .op_flags = info.tx_attr ? info.tx_attr->op_flags : 0,
               .port = local.port,
               .limits = {*sending, *receiving}});
  device.open_objects.emplace(endpoint->subject.id, endpoint);
  return {std::move(endpoint)};
}

Endpoint::Endpoint(Device& owner, std::string_view name, const Settings& chosen)
    : device(owner),
      subject(device.tracer.create(device.provider, ObjectType::endpoint, name)),
      settings_(chosen) {
  announce(names::opened);
}

void Endpoint::announce(std::string_view state) {
  const auto id_of = [](const auto& object) { return object ? raw(object->subject.id) : 0; };
  std::array<std::uint8_t, settings::size> bytes{};
  settings::mac.set_bytes(bytes, device.nic.station.mac);
  settings::ip.set(bytes, device.facts.ip);
  settings::port.set(bytes, settings_.port);
  settings::mtu.set(bytes, device.facts.mtu);
  settings::prefix.set(bytes, prefix());
  settings::selective.set(bytes, selective_ ? 1 : 0);
  settings::tx_iov_limit.set(bytes, settings_.limits[raw(Side::send)].iov_limit);
  settings::rx_iov_limit.set(bytes, settings_.limits[raw(Side::receive)].iov_limit);
  settings::op_flags.set(bytes, settings_.op_flags);
  settings::tx_cq.set(bytes, id_of(completion_queue(Side::send)));
  settings::rx_cq.set(bytes, id_of(completion_queue(Side::receive)));
  settings::av.set(bytes, id_of(vector_));
  settings::nic.set(bytes, raw(device.nic.subject.id));
  const ActingAs acting(device.tracer, device.provider.id);
  device.tracer.emit(
      subject,
      {.action = Action::changed, .name = state, .layout = settings::layout, .bytes = bytes});
}

int Endpoint::bind_side(const std::shared_ptr<CompletionQueue>& queue, Side side) {
  if (queues_[raw(side)]) return -EINVAL;
  const ActingAs acting(device.tracer, device.provider.id);
  const int result = queue->add_binding();
  if (result == 0) queues_[raw(side)] = queue;
  return result;
}

int Endpoint::bind(const std::shared_ptr<CompletionQueue>& queue, std::uint64_t flags) {
  if ((flags & ~(fi::send | fi::recv | fi::selective_completion)) != 0) return -fi::ebadflags;
  if (closed_ || &queue->device != &device) return -EINVAL;
  const bool selective = (flags & fi::selective_completion) != 0;
  if ((flags & fi::send) != 0) {
    if (const int result = bind_side(queue, Side::send); result != 0) return result;
    selective_ = selective;
    announce(names::bound);
  }
  if ((flags & fi::recv) != 0) {
    if (selective) return -EOPNOTSUPP;
    if (const int result = bind_side(queue, Side::receive); result != 0) return result;
    announce(names::bound);
  }
  return 0;
}

int Endpoint::bind(const std::shared_ptr<AddressVector>& vector, std::uint64_t flags) {
  const std::uint64_t forgiven = settings_.api <= version(1, 4) ? fi::recv : 0;
  if ((flags & ~forgiven) != 0) return -fi::ebadflags;
  if (closed_ || vector_ || &vector->device != &device ||
      !device.open_objects.contains(vector->subject.id))
    return -EINVAL;
  vector_ = vector;
  ++vector_->bind_count;
  announce(number_ ? names::enabled : names::bound);
  return 0;
}

int Endpoint::bind(const std::shared_ptr<EventQueue>& queue, std::uint64_t flags) {
  if (flags != 0) return -fi::ebadflags;
  if (events_) return -EINVAL;
  events_ = queue;
  return 0;
}

bool Endpoint::make_areas() {
  const std::size_t send_slots = settings_.limits[raw(Side::send)].ring_size;
  const std::size_t receive_slots = settings_.limits[raw(Side::receive)].ring_size;
  const auto make = [this](Area area, std::string_view name, std::size_t size) {
    areas_[area] = DmaArea::make(device.node, subject, name, size);
    return areas_[area].block != nullptr;
  };
  return make(send_ring, "wq-ring", send_slots * descriptor_size) &&
         make(receive_ring, "rq-ring", receive_slots * descriptor_size) &&
         make(copy_slots, names::copy_slots, send_slots * copy_slot_size) &&
         (settings_.prefix || make(header_slots, names::header_slots, receive_slots * prefix_size));
}

void Endpoint::release_areas() {
  for (DmaArea& area : areas_) area.release(device.node);
}

int Endpoint::enable() {
  if (number_) return 0;
  if (!completion_queue(Side::send) || !completion_queue(Side::receive)) return -fi::eopbadstate;
  const ActingAs acting(device.tracer, device.provider.id);
  const std::optional<QueueNumber> number = device.nic.free_queue_number();
  if (!number) return -ENOSPC;
  if (!make_areas()) {
    release_areas();
    return -ENOMEM;
  }
  if (settings_.port == 0) settings_.port = device.reserve_port(0).value_or(0);
  if (settings_.port == 0) {
    release_areas();
    return -EADDRINUSE;
  }

  queue_pair_ =
      device.tracer.create_queue_pair(subject, device.node.subject.id, std::to_underlying(*number));
  device.tracer.set_state(queue_pair_, "running");
  Nic::QueuePair pair{queue_pair_, settings_.port};
  for (const Side side : {Side::send, Side::receive}) {
    rings_[raw(side)] = std::make_unique<WorkRing>(
        device, subject, *number, side, areas_[side == Side::send ? send_ring : receive_ring]);
    pair.queues[raw(side)] = {ring(side).place(),
                              &completion_queue(side)->attach(*number, side, *this)};
  }
  device.nic.start(*number, pair);
  number_ = number;
  announce(names::enabled);
  return 0;
}

int Endpoint::getname(MutableBytes address, std::size_t& length) const {
  SocketAddress{device.facts.ip, number_ ? settings_.port : std::uint16_t{0}}.copy_to(address);
  length = SocketAddress::size;
  return address.size() < length ? -fi::etoosmall : 0;
}

int Endpoint::close() {
  if (std::exchange(closed_, true)) return -EBADF;
  const ActingAs acting(device.tracer, device.provider.id);
  const std::optional<QueueNumber> number = std::exchange(number_, std::nullopt);
  if (number) device.nic.stop(*number);
  device.tracer.halt(subject, names::closed);
  if (number) {
    for (const Side side : {Side::send, Side::receive}) {
      completion_queue(side)->detach(*number);
      ring(side).discard();
    }
    device.tracer.destroy(queue_pair_);
    release_areas();
  }
  for (const auto& queue : std::exchange(queues_, {}))
    if (queue) queue->remove_binding();
  if (const auto vector = std::exchange(vector_, nullptr)) --vector->bind_count;
  device.release_port(settings_.port);
  device.tracer.destroy(subject);
  device.open_objects.erase(subject.id);
  return 0;
}

}  // namespace fabscope::usnic
