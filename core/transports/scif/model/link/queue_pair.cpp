#include "core/transports/scif/model/link/queue_pair.h"

#include <cerrno>

namespace fabscope::scif {
namespace {

const BitField& index_field(Index index) {
  return index == Index::read ? qp::local_read : qp::local_write;
}

}  // namespace

QueuePair::QueuePair(Path path, Subject parent, Handle endpoint)
    : path_(std::move(path)),
      station_(*path_.near),
      endpoint_(endpoint),
      subject_(station_.tracer.create_queue_pair(
          parent, station_.node.subject.id,
          static_cast<std::uint32_t>(path_.for_endpoint ? raw(endpoint) : raw(path_.far->id)))) {}

int QueuePair::setup_connect(std::uint32_t size) {
  data_ = station_.expose(subject_, names::ring, size);
  if (data_) descriptor_ = station_.expose(subject_, names::qp, qp::size);
  if (!descriptor_) return -ENOMEM;
  station_.queue_pairs.emplace(address(), this);
  set(qp::endpoint, raw(endpoint_));
  set(qp::magic, magic);
  set(qp::inbound_size, size);
  start_ = station_.ring_age % size;
  set(qp::local_write, start_);
  set(qp::local_read, start_);
  set(qp::local_buf, raw(data_.address));
  set(qp::local_qp, raw(address()));
  inbound_end_.size = size;
  inbound.init(size);
  return 0;
}

int QueuePair::setup_accept(BusAddress address, std::uint32_t size) {
  if (!map_remote(address)) return -ENODEV;
  set_remote_now(qp::local_write, station_.ring_age % size);
  set_remote_now(qp::local_read, station_.ring_age % size);
  if (const int error = setup_connect(size); error != 0) return error;
  set(qp::remote_buf, raw(remote_data_));
  start_rings();
  return 0;
}

int QueuePair::setup_connect_response(BusAddress address) {
  if (!map_remote(address)) return -ENODEV;
  start_rings();
  return 0;
}

bool QueuePair::map_remote(BusAddress address) {
  // Upstream trusts the magic alone, which would let a peer offer another link's queue pair.
  const auto other = path_.far->queue_pairs.find(address);
  std::array<std::uint8_t, qp::size> bytes{};
  if (other == path_.far->queue_pairs.end() || other->second->path_.wire != path_.wire ||
      other->second->path_.for_endpoint != path_.for_endpoint || !path_.read(address, bytes) ||
      qp::magic.get(bytes) != magic)
    return false;
  remote_ = address;
  remote_object_ = other->second->subject_.id;
  remote_data_ = BusAddress{qp::local_buf.get(bytes)};
  remote_version_ = qp::version.get(bytes);
  outbound_end_.size = qp::inbound_size.get32(bytes);
  return true;
}

void QueuePair::start_rings() {
  outbound.init(outbound_end_.size);
  inbound.init(inbound_end_.size);
  station_.tracer.emit(subject_, {.action = Action::changed, .name = names::ready},
                       StateChange{.peer = remote_object_});
}

void QueuePair::teardown() {
  for (End* end : {&outbound_end_, &inbound_end_})
    if (end->ring.exists()) station_.tracer.destroy(std::exchange(end->ring, {}));
  station_.queue_pairs.erase(address());
  station_.withdraw(descriptor_);
  station_.withdraw(data_);
  remote_ = BusAddress::none;
  station_.tracer.destroy(subject_);
  space_freed.wake_all();
}

std::uint64_t QueuePair::get(const BitField& field) const {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  descriptor_.block->load(field.offset, MutableBytes(bytes).first(field.size));
  return read_little_endian(bytes);
}

void QueuePair::set(const BitField& field, std::uint64_t value) const {
  descriptor_.block->store(field.offset, field_bytes(field, value));
}

void QueuePair::set_remote(const BitField& field, std::uint64_t value) const {
  path_.post_field(remote_, field, value);
}

void QueuePair::set_remote_now(const BitField& field, std::uint64_t value) const {
  path_.write_now(remote_ + field.offset, field_bytes(field, value));
}

void QueuePair::note_write() {
  inbound_end_.note_published();
  if (outbound_end_.note_published()) space_freed.wake_all();
}

bool QueuePair::End::note_published() {
  const Index other = own == Index::read ? Index::write : Index::read;
  const std::uint32_t from = published;
  if (!ring.exists()) return false;
  published = load_index(other);
  if (from == published) return false;
  owner.station_.tracer.emit(ring, {.action = Action::published, .name = index_field(other).name},
                             RingMove{.from = from, .to = published});
  return true;
}

std::uint32_t QueuePair::End::load_index(Index index) {
  const BitField& field = index_field(index);
  if (index != own) return static_cast<std::uint32_t>(owner.get(field));
  std::array<std::uint8_t, sizeof(std::uint32_t)> bytes{};
  const bool known = owner.joined() && owner.path_.read(owner.remote_ + field.offset, bytes);
  return known ? static_cast<std::uint32_t>(read_little_endian(bytes)) : owner.start_;
}

void QueuePair::End::store_index(Index index, std::uint32_t value) {
  // A Knights Corner card stores each index twice.
  owner.path_.post_field(owner.remote_, index_field(index), value,
                         owner.station_.id == host_node ? 1 : 2);
}

void QueuePair::End::load(std::uint32_t offset, MutableBytes into) {
  owner.data_.block->load(offset, into);
}

void QueuePair::End::store(std::uint32_t offset, ByteView from) {
  owner.path_.post(owner.remote_data_ + offset, Bytes(from.begin(), from.end()));
}

void QueuePair::End::shadows_set(std::uint32_t offset) {
  // Pointers only move forwards, so a ring that starts again is a new one.
  if (ring.exists() && shadow == offset && offset == owner.start_) return;
  Tracer& tracer = owner.station_.tracer;
  if (ring.exists()) tracer.destroy(ring);
  ring = create_ring(tracer, owner.subject_, own == Index::read ? names::inbound : names::outbound,
                     {size, size, offset});
  shadow = published = offset;
  note_published();
}

void QueuePair::End::shadow_moved(Index index, std::uint32_t from, std::uint32_t to) {
  const bool reads = index == Index::read;
  const std::string_view cached = reads ? names::cached_read : names::cached_write;
  const std::string_view advanced = reads ? names::read : names::write;
  shadow = to;
  owner.station_.tracer.emit(ring,
                             {.action = reads ? Action::consumed : Action::produced,
                              .name = index == own ? advanced : cached},
                             RingMove{.from = from, .to = to});
}

}  // namespace fabscope::scif
