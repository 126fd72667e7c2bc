// Put: one DMA request, and a wait for the status word.

#include "core/transports/btl/model/bridge.h"

namespace fabscope::btl {

RemoteSegment Endpoint::segment_of(const Fragment& target) const {
  return {word_of(raw(target.region.address), adapter.order),
          word_of(target.region.handle, adapter.order), target.region.size};
}

DmaRequest Endpoint::describe_put(const Fragment& source, const RemoteSegment& target) const {
  DmaRequest request{};
  const auto set = [&](const BitField& field, std::uint64_t value) {
    in_order(field, adapter.order).set(request, value);
  };
  const auto from_peer = [this](const Word& word) {
    const std::uint64_t value = value_of(word, adapter.order);
    return adapter.order == adapter.peer_order() ? value : std::byteswap(value);
  };
  set(dma::type, dma::type_put);
  set(dma::flags, dma::write_remote_status);
  set(dma::local_status_offset, sma::status);
  set(dma::remote_status_offset,
      adapter.machine.has_defect(shared_status_defect) ? sma::status : sma::peer_status);
  set(dma::transfer_size, source.region.size);
  set(dma::local_count, 1);
  set(dma::remote_count, 1);
  set(dma::local.handle, source.region.handle);
  set(dma::local.address, raw(source.region.address));
  set(dma::local.size, source.region.size);
  set(dma::remote.handle, from_peer(target.key));
  set(dma::remote.address, from_peer(target.address));
  set(dma::remote.size, source.region.size);
  return request;
}

Task<bool> Endpoint::run_put(const DmaRequest& request) {
  adapter.node.memory.write(*adapter.sma, sma::status, Word{});
  if (adapter.dma_request(request) != 0) co_return false;
  const auto ended = [this] { return !active() || adapter.load_word(sma::status) != Word{}; };
  const Wake wake = co_await put_waiters_.wait_for(adapter.machine.scheduler, adapter.subject,
                                                   "the DMA status word", ended,
                                                   {.deadline = tracer_.now + put_timeout});
  // Left running, the transfer would set the status word of a later put.
  if (wake == Wake::timed_out) adapter.abort_dma();
  co_return wake == Wake::woken;
}

Task<Result> Endpoint::put(Fragment& source, RemoteSegment target) {
  if (!active() || adapter.node.power.dead) co_return Result::error;
  if (source.type != FragmentType::rdma || !fragments_.contains(source.subject.id) ||
      source.region.size > target.length)
    co_return Result::bad_param;
  if (source.busy) co_return Result::resource_busy;
  const FragmentPtr fragment = fragments_.at(source.subject.id);
  lend(source);

  // There is one status word, so the puts of several threads take turns.
  co_await put_waiters_.wait_for(adapter.machine.scheduler, adapter.subject, "another put",
                                 [this] { return !active() || !in_put_; });
  if (!active()) co_return Result::error;
  in_put_ = true;
  const bool done = co_await run_put(describe_put(source, target));
  if (!active()) co_return Result::error;
  in_put_ = false;
  put_waiters_.wake_all();
  host.work_possible();
  if (done) {
    co_await complete(fragment);
    co_return Result::success;
  }
  source.busy = false;
  tracer_.remove_callback(source.callback, names::put_complete);
  tracer_.set_state(source.subject, names::owned);
  co_return Result::error;
}

}  // namespace fabscope::btl
