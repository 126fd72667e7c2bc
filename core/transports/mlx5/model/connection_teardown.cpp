#include "core/transports/mlx5/model/connection.h"
#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {

Task<> Connection::destroy() { return tear_down(false); }

Task<> Connection::tear_down(bool undoing_create) {
  if (std::exchange(closing_, true)) co_return;
  const ResourcePtr keep_alive = shared_from_this();
  deactivate();
  if (poll_lock_) {
    co_await poll_lock_->acquire();
    poll_lock_->release();
  }
  // Upstream frees these first in any case, but from RTR on the NIC may be writing to them.
  if (undoing_create && step_ >= SetupStep::receiving && !may_receive_) free_receive_buffers();
  if (undoing_create && step_ >= SetupStep::fpga_qp_active)
    co_await set_fpga_state(FpgaQpState::init);
  if (step_ >= SetupStep::fpga_qp_created)
    co_await device_.execute(Command::fpga_destroy_qp, std::to_underlying(fpga_qpn_));
  if (step_ >= SetupStep::qp_created) {
    co_await device_.execute(Command::destroy_qp, std::to_underlying(qpn_));
    free_receive_buffers();
    co_await flush_sends();
    release_work_queues();
  }
  if (step_ >= SetupStep::cq_created) {
    co_await device_.execute(Command::destroy_cq, std::to_underlying(cqn_));
    release_completion_queue();
  }
  if (step_ >= SetupStep::gid_set) co_await device_.execute(Command::set_roce_address, sgid_index_);
  if (step_ >= SetupStep::gid_reserved) device_.release_gid(sgid_index_);
  if (step_ >= SetupStep::allocated) {
    tracer_.remove_callback(receive_callback_, names::recv_cb);
    node_.memory.free(*block_);
  }
  tracer_.destroy(subject);
  destroyed = true;
  device_.remove(*this, cqn_);
}

Task<> Connection::flush_sends() {
  // By slot, as upstream does, which is not the order of posting.
  for (Posted& request : sq_.bufs)
    if (request.buffer) co_await complete(std::exchange(request, {}), cqe::flush_error);
  while (!backlog_.empty()) {
    const Posted request = std::move(backlog_.front());
    backlog_.pop_front();
    backlog_ring_.cc.advance(tracer_);
    co_await complete(request, cqe::flush_error);
  }
}

void Connection::free_receive_buffers() {
  for (Posted& posted : rq_.bufs) {
    const DmaBufferPtr buffer = std::exchange(posted.buffer, nullptr);
    if (!buffer) continue;
    unmap(*buffer);
    node_.memory.free(*buffer->sg[0].data);
  }
}

void Connection::release_work_queues() {
  release(backlog_ring_);
  release(sq_);
  release(rq_);
  release(wq_memory_);
  release(qp_record_);
  if (sq_lock_) tracer_.destroy(sq_lock_->subject());
}

void Connection::release_completion_queue() {
  release(cq_);
  release(cq_memory_);
  release(cq_record_);
  if (poll_lock_) tracer_.destroy(poll_lock_->subject());
}

void Connection::release(Coherent& memory) {
  if (memory.address != BusAddress::none)
    node_.bus.unmap(memory.address, memory.block->size(), Direction::coherent);
  if (memory.block) node_.memory.free(*memory.block);
  memory = {};
}

void Connection::release(Ring& ring) {
  if (ring.bufs_block) node_.memory.free(*ring.bufs_block);
  if (ring.subject.exists()) tracer_.destroy(ring.subject);
  ring = {};
}

}  // namespace fabscope::mlx5
