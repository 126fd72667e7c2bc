#include "app/host/driver/runtime/memory/mappings.h"

#include <cerrno>

namespace fabscope::driver {

Pins::Supplier Mappings::supplier_of(std::uint64_t bus_address) const {
  return pins_ == nullptr ? Pins::Supplier() : pins_->supplier_of(bus_address);
}

std::uint64_t Mappings::page_bytes() const {
  return pins_ == nullptr ? bytes_in(nvp2p::PageSize::kib64) : pins_->provider.page_bytes();
}

bool Mappings::is_in_bar1(std::uint64_t bus_address) const {
  if (pins_ == nullptr) return false;
  const nvp2p::Provider& gpu = pins_->provider;
  const std::uint64_t end = raw(gpu.bar1().reserved_start()) + nvp2p::Provider::bar1_reserved;
  return Extent{end - gpu.options.bar1_size, gpu.options.bar1_size}.holds(bus_address, 1);
}

void Mappings::add(std::uint64_t owner, Range range) {
  const Pins::Supplier& supplier = range.supplier;
  if (supplier.pin != ObjectId::none)
    range.subject = driver_tracer_.tracer.emit_new(
        driver_tracer_.module,
        {.action = Action::mapped,
         .name = range.for_device ? names::dma_mapping : names::cpu_mapping,
         .layout = range.stack.empty() ? "" : Note::layout,
         .bytes = as_bytes(range.stack)},
        GpuMapping{.address = range.bus_address,
                   .size = range.place.size,
                   .pin = supplier.is_shared ? ObjectId::none : supplier.pin});
  ranges_[owner].push_back(std::move(range));
}

int Mappings::map(const Fiber& fiber, std::uint64_t owner, Extent place, std::uint64_t bus_address,
                  bool for_device) {
  while (place.size != 0) {
    const Pins::Supplier supplier = supplier_of(bus_address);
    if (supplier.pin == ObjectId::none && is_in_bar1(bus_address)) {
      driver_tracer_.complain(names::bad_mapping, &fiber,
                              fmt::format("maps {:#x}, which none of its pins has", bus_address));
      return -EINVAL;
    }
    std::uint64_t size = page_bytes() - bus_address % page_bytes();
    while (size < place.size && supplier_of(bus_address + size) == supplier) size += page_bytes();
    size = std::min(size, place.size);
    add(owner,
        {{place.start, size}, bus_address, for_device, supplier, std::string(fiber.stack_text())});
    place = {place.start + size, place.size - size};
    bus_address += size;
  }
  return 0;
}

void Mappings::unmap(const Fiber& fiber, std::uint64_t owner, Extent place) {
  const auto entry = ranges_.extract(owner);
  if (entry.empty()) return;
  for (const Range& range : entry.mapped()) {
    const std::uint64_t end = range.place.start + range.place.size;
    const std::uint64_t from = std::max(range.place.start, place.start);
    const std::uint64_t to = std::min(end, place.start + place.size);
    if (from >= to) {
      ranges_[owner].push_back(range);
      continue;
    }
    if (range.subject.exists())
      driver_tracer_.emit(
          range.subject,
          Event{.action = Action::unmapped}.with(Unmapping{.address = range.bus_address,
                                                           .size = range.place.size,
                                                           .direction = Direction::coherent}),
          &fiber);
    for (const Extent rest :
         {Extent{range.place.start, from - range.place.start}, Extent{to, end - to}})
      if (rest.size != 0)
        add(owner, {rest, range.bus_address + (rest.start - range.place.start), range.for_device,
                    range.supplier, range.stack});
  }
}

void Mappings::map_alike(std::uint64_t owner, std::uint64_t new_owner, Extent place) {
  for (const Range& range : std::vector(ranges_[owner])) {
    const std::uint64_t from = std::max(range.place.start, place.start);
    const std::uint64_t to =
        std::min(range.place.start + range.place.size, place.start + place.size);
    if (from < to)
      add(new_owner, {{from, to - from},
                      range.bus_address + (from - range.place.start),
                      range.for_device,
                      range.supplier,
                      range.stack});
  }
}

std::optional<std::uint64_t> Mappings::bus_address(std::uint64_t owner, Extent place) const {
  if (const auto found = ranges_.find(owner); found != ranges_.end())
    for (const Range& range : found->second) {
      if (range.place.holds(place.start, 1))
        return range.bus_address + (place.start - range.place.start);
      if (place.holds(range.place.start, 1)) return range.bus_address;
    }
  return std::nullopt;
}

bool Mappings::dma(Extent on_bus, bool writes) {
  Bus& bus = driver_tracer_.node.bus;
  while (on_bus.size != 0) {
    const std::uint64_t size = std::min(on_bus.size, page_bytes() - on_bus.start % page_bytes());
    const BusAddress address{on_bus.start};
    const Provenance provenance{supplier_of(on_bus.start).pin, driver_tracer_.module.id};
    Bytes data = pattern_bytes(size, driver_tracer_.machine.next_serial());
    if (!(writes ? bus.dma_write(address, data, provenance)
                 : bus.dma_read(address, data, provenance)))
      return false;
    on_bus = {on_bus.start + size, on_bus.size - size};
  }
  return true;
}

}  // namespace fabscope::driver
