#include "core/transports/mlx5/model/connection.h"

#include <cassert>
#include <cerrno>

#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {

int Connection::map(DmaBuffer& buffer, std::string_view name) {
  auto& [first, second] = buffer.sg;
  if (!first.data) return 0;
  first.dma_addr = node_.bus.map(subject, name, first.data, first.size, buffer.dma_dir);
  if (first.dma_addr == BusAddress::none) return -ENOMEM;
  if (!second.data) return 0;
  second.dma_addr = node_.bus.map(subject, name, second.data, second.size, buffer.dma_dir);
  if (second.dma_addr != BusAddress::none) return 0;
  node_.bus.unmap(first.dma_addr, first.size, buffer.dma_dir);
  return -ENOMEM;
}

void Connection::unmap(DmaBuffer& buffer) {
  const auto& [first, second] = buffer.sg;
  // Upstream would unmap a second segment here that `map` never reached.
  if (!first.data) return;
  if (second.data) node_.bus.unmap(second.dma_addr, second.size, buffer.dma_dir);
  node_.bus.unmap(first.dma_addr, first.size, buffer.dma_dir);
}

Task<int> Connection::send(DmaBufferPtr buffer) {
  if (!active_) co_return -ENOTCONN;
  co_await yield(device_.machine.scheduler);
  // Only a caller that races its own destroy gets here; upstream would use freed memory.
  if (closing_ || !sq_lock_) co_return -ENOTCONN;
  if (buffer->dma_dir != Direction::to_device &&
      !device_.machine.has_defect(stale_direction_defect))
    buffer->dma_dir = Direction::to_device;
  if (const int error = map(*buffer, names::send_mapping)) co_return error;

  co_await sq_lock_->acquire();
  Posted request{.buffer = std::move(buffer),
                 .completion = tracer_.register_callback(subject, names::complete, true)};
  // If it has gone inactive since the check above, the backlog stays while the queue drains.
  if (sq_.full() || !backlog_.empty()) {
    backlog_.push_back(std::move(request));
    backlog_ring_.pc.advance(tracer_);
  } else {
    post_send(std::move(request));
  }
  sq_lock_->release();
  co_return 0;
}

void Connection::write_segment(MutableBytes segment, const DmaBuffer::Segment& source) const {
  data_segment::byte_count.set(segment, source.size);
  data_segment::lkey.set(segment, key_for(device_.shared().mkey_index));
  data_segment::address.set(segment, raw(source.dma_addr));
}

void Connection::store_record(const Coherent& record, std::size_t offset, std::uint64_t value) {
  std::array<std::uint8_t, 4> word{};
  write_big_endian(word, value);
  record.block->store(offset, word);
}

void Connection::publish(Ring& ring, const Coherent& record, std::size_t offset,
                         std::uint32_t value) {
  store_record(record, offset, value);
  ring.doorbell.move_to(tracer_, value);
}

void Connection::post_send(Posted request) {
  std::array<std::uint8_t, wqe::size> entry{};
  std::size_t size = wqe::unit;
  for (const DmaBuffer::Segment& segment : request.buffer->sg) {
    if (!segment.data) break;
    write_segment(MutableBytes(entry).subspan(size), segment);
    size += data_segment::size;
  }
  wqe::index.set(entry, sq_.pc.value());
  wqe::opcode.set(entry, wqe::send);
  wqe::qpn.set(entry, raw(qpn_));
  wqe::ds.set(entry, size / wqe::unit);
  wqe::completion.set(entry, wqe::wants_cqe);

  const std::uint32_t slot = sq_.slot(sq_.pc.value());
  const ByteView written = ByteView(entry).first(size);
  wq_memory_.block->store(send_queue_offset(rq_.size) + slot * wqe::size, written);
  tracer_.emit(sq_.subject,
               {.action = Action::sent, .name = "wqe", .layout = wqe::layout, .bytes = written},
               RingEntry{.slot = slot, .request = request.completion.id});
  sq_.pc.advance(tracer_);
  sq_.bufs[slot] = std::move(request);
  publish(sq_, qp_record_, record::send_counter, sq_.pc.value());
  device_.card().ring(uar::send_offset, written.first(uar::write_size));
}

int Connection::post_receive(const DmaBufferPtr& buffer) {
  if (const int error = map(*buffer, names::receive_mapping)) return error;
  if (rq_.full()) {
    unmap(*buffer);
    return -EBUSY;
  }
  std::array<std::uint8_t, data_segment::size> entry{};
  write_segment(entry, buffer->sg[0]);
  const std::uint32_t slot = rq_.slot(rq_.pc.value());
  wq_memory_.block->store(slot * data_segment::size, entry);
  tracer_.emit(
      rq_.subject,
      {.action = Action::sent, .name = "wqe", .layout = data_segment::layout, .bytes = entry},
      RingEntry{.slot = slot});
  rq_.pc.advance(tracer_);
  rq_.bufs[slot].buffer = buffer;
  publish(rq_, qp_record_, record::receive_counter, rq_.pc.value() & wqe_counter_mask);
  return 0;
}

void Connection::fill_receive_queue() {
  // As upstream: it ends only with a failure, which is never reported.
  while (const BlockPtr block = node_.memory.allocate(subject, "receive", receive_size)) {
    const auto buffer = std::make_shared<DmaBuffer>();
    buffer->dma_dir = Direction::from_device;
    buffer->sg[0] = {block, receive_size};
    if (post_receive(buffer) == 0) continue;
    node_.memory.free(*block);
    break;
  }
}

void Connection::arm() {
  std::array<std::uint8_t, uar::write_size> doorbell{};
  arm::sequence.set(doorbell, arm_sn_);
  arm::consumer.set(doorbell, cq_.cc.value());
  arm::cqn.set(doorbell, raw(cqn_));
  cq_record_.block->store(record::arm_word, arm::word.view(doorbell));
  tracer_.emit(cq_.subject,
               {.action = Action::sent, .name = "arm", .layout = arm::layout, .bytes = doorbell});
  tracer_.set_state(cq_.subject, names::armed);
  device_.card().ring(uar::arm_offset, doorbell);
}

Task<> Connection::poll(bool for_event) {
  if (for_event) ++arm_sn_;
  if (!active_ || !poll_lock_) co_return;
  co_await poll_lock_->acquire();
  tracer_.enter_call(cq_.subject, names::poll);
  tracer_.set_state(cq_.subject, names::polling);
  std::uint32_t handled = 0;
  for (Cqe entry{}; handled < cq_budget && take_completion(entry); ++handled) {
    const std::uint64_t opcode = cqe::opcode.get(entry);
    const auto status =
        static_cast<std::uint8_t>(cqe::is_error(opcode) ? cqe::syndrome.get(entry) : 0);
    if (cqe::is_for_send(opcode)) co_await on_send_completion(entry, status);
    if (cqe::is_for_receive(opcode)) co_await on_receive_completion(entry, status);
    publish(cq_, cq_record_, record::consumer_counter, cq_.cc.value() & cq_counter_mask);
    co_await yield(device_.machine.scheduler);
  }
  if (handled == cq_budget) {
    tracer_.set_state(cq_.subject, names::tasklet_scheduled);
    device_.schedule_tasklet(cqn_);
  } else {
    arm();
  }
  tracer_.leave_call(cq_.subject, names::poll, handled);
  poll_lock_->release();
}

bool Connection::take_completion(Cqe& entry) {
  const std::uint32_t slot = cq_.slot(cq_.cc.value());
  cq_memory_.block->load(slot * cqe::size, entry);
  if (cqe::owner.get(entry) != (cq_.cc.value() / cq_.size & 1U)) return false;
  tracer_.emit(cq_.subject,
               {.action = Action::delivered, .name = "cqe", .layout = cqe::layout, .bytes = entry},
               RingEntry{.slot = slot});
  cq_.cc.advance(tracer_);
  return true;
}

Connection::Posted Connection::take_posted(Ring& ring, const Cqe& entry) {
  // Upstream trusts the counter, and follows a null pointer if that slot is empty.
  if (ring.used() == 0 || cqe::wqe_counter.get(entry) != (ring.cc.value() & wqe_counter_mask)) {
    deactivate();
    return {};
  }
  Posted posted = std::exchange(ring.bufs[ring.slot(ring.cc.value())], {});
  ring.cc.advance(tracer_);
  return posted;
}

Task<> Connection::on_send_completion(const Cqe& entry, std::uint8_t status) {
  if (!sq_lock_) co_return;
  co_await sq_lock_->acquire();
  const Posted request = take_posted(sq_, entry);
  if (!backlog_.empty() && active_) {
    backlog_ring_.cc.advance(tracer_);
    post_send(std::move(backlog_.front()));
    backlog_.pop_front();
  }
  sq_lock_->release();
  if (request.buffer) co_await complete(request, status);
  if (status != 0) deactivate();
}

Task<> Connection::complete(Posted request, std::uint8_t status) {
  assert(request.buffer);
  DmaBuffer& buffer = *request.buffer;
  unmap(buffer);
  if (buffer.complete) {
    tracer_.enter_callback(request.completion, names::complete, status,
                           buffer.sg[0].size + buffer.sg[1].size);
    co_await buffer.complete(*this, buffer, status);
    tracer_.leave_callback(request.completion, names::complete);
  } else {
    tracer_.remove_callback(request.completion, names::complete);
  }
  if (buffer.retire) buffer.retire(buffer);
}

Task<> Connection::on_receive_completion(const Cqe& entry, std::uint8_t status) {
  const DmaBufferPtr buffer = take_posted(rq_, entry).buffer;
  if (!buffer) co_return;
  DmaBuffer::Segment& segment = buffer->sg[0];
  const std::size_t size = cqe::byte_count.get(entry);
  if (size != segment.size && device_.machine.has_defect(unmap_size_defect)) segment.size = size;
  unmap(*buffer);
  // Upstream would pass on a length that is greater than the buffer.
  if (status != 0 || !active_ || size > receive_size) {
    deactivate();
    node_.memory.free(*segment.data);
    co_return;
  }
  segment.size = size;
  tracer_.enter_callback(receive_callback_, names::recv_cb, 0, size);
  co_await attributes_.recv_cb(*this, *buffer);
  tracer_.leave_callback(receive_callback_, names::recv_cb);
  segment.size = receive_size;
  if (post_receive(buffer) != 0) node_.memory.free(*segment.data);
}

void Connection::deactivate() {
  if (std::exchange(active_, false)) tracer_.halt(subject, names::inactive);
}

}  // namespace fabscope::mlx5
