#include "core/transports/roce/model/region.h"

namespace fabscope::roce {

std::shared_ptr<Region> Region::create(Port& port, MemoryKeys& keys, const Setup& setup) {
  Tracer& tracer = port.machine.tracer;
  const ActingAs device(tracer, port.placement.actor);
  auto region = std::make_shared<Region>(port, keys);
  region->implementer = port.placement.actor;
  region->subject =
      tracer.create({port.placement.actor, transport_name}, ObjectType::resource, setup.name);
  region->block_ = setup.block;
  region->owns_block_ = !setup.block;
  if (region->owns_block_) {
    region->block_ = port.node.memory.provide(region->subject, setup.name, setup.size);
    region->block_->store(0, pattern_bytes(setup.size, port.machine.next_serial()));
  }
  // Coherent, since a program goes on using the memory that it has registered.
  const std::size_t size = region->block_->size();
  region->address =
      port.node.bus.map(region->subject, setup.name, region->block_, size, Direction::coherent);
  if (region->address == BusAddress::none) {
    region->deregister();
    return nullptr;
  }
  region->key = keys.add(region->address, size, setup.rights);
  tracer.emit(region->subject, {.action = Action::changed, .name = names::registered},
              RegionValues{.key = region->key,
                           .address = raw(region->address),
                           .size = size,
                           .access = setup.rights});
  return region;
}

void Region::deregister() {
  keys_.remove(key);
  if (address != BusAddress::none)
    port.node.bus.unmap(address, block_->size(), Direction::coherent);
  if (owns_block_) port.node.memory.free(*block_);
  port.machine.tracer.destroy(subject);
}

}  // namespace fabscope::roce
