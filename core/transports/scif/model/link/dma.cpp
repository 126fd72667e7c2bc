#include "core/transports/scif/model/link/dma.h"

#include <algorithm>
#include <cerrno>

namespace fabscope::scif {
namespace {

constexpr Time piece_time{1'000};
constexpr std::size_t reorder_depth = 8;

}  // namespace

DmaChannel::DmaChannel(Station& station, const Path& path, WaitQueue& waiters,
                       std::function<void()> on_progress)
    : station_(station),
      path_(path),
      waiters_(waiters),
      on_progress_(std::move(on_progress)),
      oldest_(station.machine.scheduler, station.name + ".dma", station.placement(),
              [this] { step(true); }),
      newest_(station.machine.scheduler, station.name + ".dma-ahead", station.placement(),
              [this] { step(false); }) {}

void DmaChannel::stage(Piece& piece) const {
  Bytes bytes(piece.size);
  station_.node.bus.dma_read(piece.local, bytes);
  station_.node.bus.land(piece.bounce, bytes);
  piece.staged_crc = crc32(bytes);
}

void DmaChannel::push(Piece piece) {
  queue_.push_back({.piece = std::move(piece)});
  schedule();
}

void DmaChannel::push(Marker marker) {
  if (idle())
    marker(true);
  else
    queue_.push_back({.marker = std::move(marker)});
}

void DmaChannel::copy_now(const Piece& piece) { retire(piece, move(piece)); }

DmaChannel::Candidates DmaChannel::candidates() const {
  Candidates found;
  for (std::size_t index = 0;
       index < queue_.size() && found.count < reorder_depth && !queue_[index].marker; ++index) {
    if (queue_[index].piece.hold.is_on()) continue;
    if (found.count++ == 0) found.oldest = index;
    found.newest = index;
  }
  return found;
}

void DmaChannel::schedule() {
  const std::size_t count = candidates().count;
  if (count == 0 || station_.hung) return;
  const Time due = std::max(station_.tracer.now, station_.dma_held_until) + piece_time;
  if (!oldest_.pending()) oldest_.wake_at(due);
  if (!newest_.pending() && count > 1) newest_.wake_at(due);
}

void DmaChannel::step(bool oldest) {
  const Candidates next = candidates();
  if (next.count == 0 || station_.hung || station_.tracer.now < station_.dma_held_until) {
    schedule();
    return;
  }
  const auto chosen =
      queue_.begin() + static_cast<std::ptrdiff_t>(oldest ? next.oldest : next.newest);
  if (!move(chosen->piece)) {
    abort();
    return;
  }
  const Piece piece = std::move(chosen->piece);
  queue_.erase(chosen);
  retire(piece, true);
  while (!idle() && queue_.front().marker) {
    const Marker marker = std::move(queue_.front().marker);
    queue_.pop_front();
    marker(true);
  }
  ++step_count_;
  station_.machine.scheduler.note_progress();
  schedule();
  on_progress_();
}

bool DmaChannel::move(const Piece& piece) {
  if (!path_.open()) return false;
  const bool writes = piece.transfer->writes;
  Bus& near = station_.node.bus;
  Bus& far = path_.far->node.bus;
  const BusAddress source = writes ? piece.local : piece.remote;
  const BusAddress target = writes ? piece.remote : piece.local;
  Bytes bytes(piece.size);
  if (!(writes ? near : far).dma_read(piece.staged_crc ? piece.bounce : source, bytes))
    return false;
  const std::uint32_t source_crc = piece.staged_crc ? *piece.staged_crc : crc32(bytes);
  if (!writes && piece.bounce != BusAddress::none) {
    near.land(piece.bounce, bytes);
    near.dma_read(piece.bounce, bytes);
  }
  Bus& destination = writes ? far : near;
  destination.land(target, bytes);
  Bytes landed(piece.size);
  if (!destination.dma_read(target, landed)) return false;
  station_.tracer.emit(piece.transfer->subject, {.action = Action::delivered, .name = names::piece},
                       PieceLanding{.position = piece.position,
                                    .size = piece.size,
                                    .source = raw(source),
                                    .source_crc = source_crc,
                                    .landed_crc = crc32(landed)});
  return true;
}

void DmaChannel::retire(const Piece& piece, bool landed) {
  Transfer& transfer = *piece.transfer;
  transfer.aborted |= !landed;
  failed_ |= !landed;
  if (--transfer.pieces_left != 0) return;
  if (transfer.aborted) station_.tracer.halt(transfer.subject, names::aborted);
  for (Exposed& buffer : transfer.bounce_buffers) station_.withdraw(buffer);
  station_.tracer.destroy(transfer.subject);
  if (transfer.on_end) transfer.on_end(!transfer.aborted);
}

void DmaChannel::abort() {
  if (idle()) return;
  ++abort_count_;
  oldest_.cancel();
  newest_.cancel();
  for (const Descriptor& descriptor : std::exchange(queue_, {})) {
    if (descriptor.marker)
      descriptor.marker(false);
    else
      retire(descriptor.piece, false);
  }
  on_progress_();
}

Task<int> DmaChannel::wait_until(Subject about, std::function<bool()> done, bool interruptible) {
  const std::uint64_t aborts = abort_count_;
  while (true) {
    const std::uint64_t steps = step_count_;
    const Wake wake = co_await station_.wait(waiters_, about, "DMA", done,
                                             station_.within(marker_timeout, interruptible));
    if (wake == Wake::woken) co_return aborts == abort_count_ ? 0 : -ENODEV;
    if (wake == Wake::interrupted) co_return -EINTR;
    if (steps == step_count_ && station_.dma_held_until + piece_time >= station_.tracer.now)
      co_return -EBUSY;
  }
}

Task<int> DmaChannel::drain(Subject about) {
  const auto passed = std::make_shared<bool>(false);
  push([passed](bool /*reached*/) { *passed = true; });
  co_return co_await wait_until(about, [&] { return *passed; }, false);
}

Task<> DmaChannel::quiesce(Subject about) {
  const auto error = co_await drain(about);
  if (error == -EBUSY) abort();
}

}  // namespace fabscope::scif
