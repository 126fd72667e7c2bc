#include "core/transports/usnic/model/work_ring.h"

#include <algorithm>

#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {
namespace {

RingPlace create_work_ring(Device& device, Subject endpoint, Side side, const DmaArea& memory) {
  const auto size = static_cast<std::uint32_t>(memory.block->size() / descriptor_size);
  const std::uint32_t start = device.age % size;
  return {create_ring(device.tracer, endpoint, side == Side::send ? names::wq : names::rq,
                      {size, size, start}),
          memory.address, size, start};
}

}  // namespace

WorkRing::WorkRing(Device& device, Subject endpoint, QueueNumber number, Side side,
                   const DmaArea& memory)
    : device_(device),
      number_(number),
      side_(side),
      memory_(memory.block),
      place_(create_work_ring(device, endpoint, side, memory)),
      credits_(place_.size - 1) {}

std::uint32_t WorkRing::size_for(std::uint64_t credits, std::uint32_t smallest) {
  return std::max(smallest, std::bit_ceil(static_cast<std::uint32_t>(credits + 1)));
}

void WorkRing::trace_move(Action action, std::string_view name, std::uint32_t from,
                          std::uint32_t to) {
  device_.tracer.emit(place_.subject, {.action = action, .name = name},
                      CreditMove{.from = from, .to = to, .credits = credits_});
}

void WorkRing::post(Request request, std::span<const Descriptor> descriptors) {
  request.first_slot = next_slot_;
  request.descriptor_count = static_cast<std::uint32_t>(descriptors.size());
  for (const Descriptor& entry : descriptors) {
    memory_->store(next_slot_ * descriptor_size, entry);
    place_.trace(device_.tracer, Action::sent, side_ == Side::send ? wq::layout : rq::layout,
                 next_slot_, entry);
    next_slot_ = place_.wrap(next_slot_ + 1);
  }
  credits_ -= request.descriptor_count;
  trace_move(Action::produced, "next", request.first_slot, next_slot_);
  requests_.push_back(std::move(request));
}

void WorkRing::ring_doorbell(const Descriptor* prefetch) {
  std::array<std::uint8_t, 8> word{};
  doorbell::index.set(word, next_slot_);
  if (prefetch != nullptr) {
    const std::uint64_t address = wq::address.get(*prefetch);
    const std::uint64_t extent = address % doorbell::line_size + wq::length.get(*prefetch);
    const std::uint64_t lines = (extent + doorbell::line_size - 1) / doorbell::line_size;
    doorbell::lines.set(word, lines > doorbell::lines.mask() ? 0 : lines);
    doorbell::first_line.set(word, address / doorbell::line_size);
  }
  const ByteView value = ByteView(word).first(prefetch == nullptr ? 4 : 8);
  device_.tracer.emit(place_.subject,
                      {.action = Action::published,
                       .name = names::posted_index,

                       .layout = doorbell::layout,
                       .bytes = value},
                      RingMove{.from = std::exchange(posted_index_, next_slot_), .to = next_slot_});
  device_.nic.ring_doorbell(number_, side_, value);
}

void WorkRing::reclaim(std::uint32_t slot, std::size_t request_count) {
  const std::uint32_t from = std::exchange(oldest_slot_, place_.wrap(slot + 1));
  credits_ += place_.wrap(oldest_slot_ - from);
  trace_move(Action::consumed, "reclaimed", from, oldest_slot_);
  for (; request_count > 0; --request_count) retire_oldest();
}

void WorkRing::reclaim_silent() {
  const std::uint32_t fetch_index = device_.nic.queue(number_, side_).fetch_index.value();
  const auto kept = std::ranges::find_if(requests_, [&](const Request& request) {
    return request.signalled || place_.wrap(last_slot(request) - oldest_slot_) >=
                                    place_.wrap(fetch_index - oldest_slot_);
  });
  if (kept != requests_.begin())
    reclaim(last_slot(kept[-1]), static_cast<std::size_t>(kept - requests_.begin()));
}

void WorkRing::retire_oldest() {
  const Context context = std::move(requests_.front().context);
  requests_.pop_front();
  if (context.retire) context.retire();
}

void WorkRing::discard() {
  while (!requests_.empty()) retire_oldest();
  device_.tracer.destroy(place_.subject);
}

}  // namespace fabscope::usnic
