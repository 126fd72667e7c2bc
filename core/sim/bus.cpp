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
  std::uint64_t& next = next_address_[raw(direction)];
  if (next < windows_end_ && next + span_of(size) > windows_start) next = windows_end_;
  const BusAddress address = map_at(BusAddress{next}, parent, name, block, size, direction, offset);
  if (address != BusAddress::none) next += span_of(size);
  return address;
}

BusAddress Bus::reserve_window(std::uint64_t size) {
  return BusAddress{std::exchange(windows_end_, windows_end_ + size)};
}

BusAddress Bus::map_at(BusAddress address, Subject parent, std::string_view name,
                       const BlockPtr& block, std::size_t size, Direction direction,
                       std::size_t offset) {
  assert(block->holds(offset, size));
  Event event{.action = Action::mapped, .name = name};
  event.set(MappingCreation{
      .address = raw(address), .size = size, .direction = direction, .block = block->subject().id});
  if (faults_.strike(site_, parent, event)) {
    tracer_.inject(parent, fault_names[raw(FaultType::fail_map)], size);
    return BusAddress::none;
  }
  if (block->aperture && !block->aperture->attach()) return BusAddress::none;
  // What was released here is no longer what a late access would reach.
  auto place = table_.lower_bound(address);
  while (place != table_.end() && place->first < address + size) {
    assert(!place->second.block);
    place = table_.erase(place);
  }
  table_.emplace_hint(place, address,
                      Mapping{tracer_.emit_new(parent, event), block, size, direction, offset});
  return address;
}

void Bus::unmap(BusAddress address, std::size_t size, Direction direction) {
  const auto found = table_.find(address);
  tracer_.emit(found == table_.end() ? node_ : found->second.subject, {.action = Action::unmapped},
               Unmapping{.address = raw(address), .size = size, .direction = direction});
  if (found == table_.end() || !found->second.block) return;
  const BlockPtr block = std::exchange(found->second.block, nullptr);
  if (block->aperture) block->aperture->detach();
  released_.push_back(address);
  if (released_.size() > released_history) {
    const auto oldest = table_.find(released_.front());
    if (oldest != table_.end() && !oldest->second.block) table_.erase(oldest);
    released_.pop_front();
  }
}

std::pair<const Bus::Mapping*, std::size_t> Bus::look_up(BusAddress address) const {
  auto after = table_.upper_bound(address);
  if (after == table_.begin()) return {};
  const auto& [start, mapping] = *--after;
  const std::size_t offset = raw(address) - raw(start);
  return {offset <= mapping.size ? &mapping : nullptr, offset};
}

Bus::Translation Bus::translate(Action action, BusAddress address, std::size_t size,
                                Provenance provenance) {
  const auto [mapping, offset] = look_up(address);
  Event event{.action = action};
  event.set(DmaAccess{
      .address = raw(address), .size = size, .via = provenance.via, .issuer = provenance.issuer});
  if (provenance.via == ObjectId::none) event.omit_from(&DmaAccess::via);
  tracer_.emit(mapping == nullptr ? node_ : mapping->subject, std::move(event));
  const Direction forbidding =
      action == Action::dma_read ? Direction::from_device : Direction::to_device;
  if (mapping == nullptr || size > mapping->size - offset || mapping->direction == forbidding)
    return {};
  return {mapping->block.get(), mapping->offset + offset};
}

bool Bus::covers(BusAddress address, std::size_t size) const {
  const auto [mapping, offset] = look_up(address);
  return mapping != nullptr && mapping->block && size <= mapping->size - offset;
}

bool Bus::dma_read(BusAddress address, MutableBytes into, Provenance provenance) {
  const auto [block, offset] = translate(Action::dma_read, address, into.size(), provenance);
  return block != nullptr && block->load(offset, into);
}

bool Bus::dma_write(BusAddress address, ByteView bytes, Provenance provenance) {
  const auto [block, offset] = translate(Action::dma_write, address, bytes.size(), provenance);
  if (block == nullptr || !block->store(offset, bytes)) return false;
  tracer_.emit(block->subject(), {.action = Action::landed},
               MemoryAccess{.offset = offset, .size = bytes.size()});
  return true;
}

}  // namespace fabscope
