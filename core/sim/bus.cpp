#include "core/sim/bus.h"

#include <cassert>

namespace fabscope {

Bus::Bus(Tracer& tracer, Faults& faults, Subject node, std::string_view node_name)
    : tracer_(tracer),
      faults_(faults),
      node_(node),
      site_{FaultTarget::mapping, std::string(node_name)} {}

BusAddress Bus::map(Subject parent, std::string_view name, const BlockPtr& block, std::size_t size,
                    Direction direction, std::size_t offset) {
  assert(block->holds(offset, size));
  std::uint64_t& next = next_address_[raw(direction)];
  const Event event{.action = Action::mapped,
                    .name = name,
                    .shape = mapping_creation::shape,
                    .values = {0, next, size, raw(direction), raw(block->subject().id)}};
  if (faults_.strike(site_, parent, event)) {
    tracer_.inject(parent, fault_names[raw(FaultType::fail_map)], size);
    return BusAddress::none;
  }
  const BusAddress address{next};
  next += (size / Block::page_size + 1) * Block::page_size;
  table_.emplace(address, Mapping{tracer_.emit_new(parent, event), block, size, direction, offset});
  return address;
}

void Bus::unmap(BusAddress address, std::size_t size, Direction direction) {
  const auto found = table_.find(address);
  tracer_.emit(found == table_.end() ? node_ : found->second.subject,
               {.action = Action::unmapped,
                .shape = mapping_use::shape,
                .values = {raw(address), size, raw(direction)}});
  if (found == table_.end() || !found->second.block) return;
  found->second.block.reset();
  released_.push_back(address);
  if (released_.size() > released_history) {
    table_.erase(released_.front());
    released_.pop_front();
  }
}

Bus::Translation Bus::translate(Action action, BusAddress address, std::size_t size) {
  const Mapping* mapping = nullptr;
  std::size_t offset = 0;
  if (auto after = table_.upper_bound(address); after != table_.begin()) {
    const auto& [start, candidate] = *--after;
    offset = raw(address) - raw(start);
    if (offset <= candidate.size) mapping = &candidate;
  }
  tracer_.emit(mapping == nullptr ? node_ : mapping->subject,
               {.action = action, .shape = mapping_use::dma_shape, .values = {raw(address), size}});
  const Direction forbidding =
      action == Action::dma_read ? Direction::from_device : Direction::to_device;
  if (mapping == nullptr || size > mapping->size - offset || mapping->direction == forbidding)
    return {};
  return {mapping->block.get(), mapping->offset + offset};
}

bool Bus::covers(BusAddress address, std::size_t size) const {
  auto after = table_.upper_bound(address);
  if (after == table_.begin()) return false;
  const auto& [start, mapping] = *--after;
  const std::uint64_t offset = raw(address) - raw(start);
  return mapping.block && offset <= mapping.size && size <= mapping.size - offset;
}

bool Bus::dma_read(BusAddress address, MutableBytes into) {
  const auto [block, offset] = translate(Action::dma_read, address, into.size());
  if (block != nullptr) block->load(offset, into);
  return block != nullptr;
}

void Bus::land(BusAddress address, ByteView bytes) {
  const auto [block, offset] = translate(Action::dma_write, address, bytes.size());
  if (block == nullptr) return;
  block->store(offset, bytes);
  tracer_.emit(
      block->subject(),
      {.action = Action::landed, .shape = memory_access::shape, .values = {offset, bytes.size()}});
}

}  // namespace fabscope
