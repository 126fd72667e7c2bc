#include "app/host/driver/runtime/memory/pins.h"

#include <cerrno>

#include "core/transports/nvp2p/wire/descriptors.h"

namespace fabscope::driver {
namespace {

using nvp2p::GpuAddress;
using nvp2p::Token;

nvp2p::VaSpace va_space_in(std::uint64_t argument) {
  return nvp2p::VaSpace{static_cast<std::uint32_t>(argument)};
}

/// Makes a pointer into the provider's block one into the copy of that.
void relocate(MutableBytes pointer, const Block& block, Extent copy) {
  if (const std::uint64_t value = read_little_endian(pointer); value != 0)
    write_little_endian(pointer, value - block.address() + copy.start);
}

MutableBytes pointer_in(MutableBytes structure, std::size_t offset) {
  return structure.subspan(offset, nvp2p::pointer_size);
}

}  // namespace

Task<int> Pins::serve(const Fiber& fiber, ObjectId process) {
  const auto& arguments = fiber.request().arguments;
  Task<int> call;
  // The provider's tasks borrow these.
  nvp2p::PinPtr table;
  nvp2p::DmaMappingPtr mapping;
  switch (fiber.request().service) {
    case FABSCOPE_INIT_MAPPING: call = init_mapping(fiber); break;
    case FABSCOPE_DESTROY_MAPPING: call = provider.destroy_mapping(Token{arguments[0]}); break;
    case FABSCOPE_GET_PAGES:
    case FABSCOPE_GET_PAGES_PERSISTENT: call = get(fiber, process); break;
    case FABSCOPE_PUT_PAGES:
      call = provider.put_pages(process, Token{arguments[0]}, va_space_in(arguments[1]),
                                GpuAddress{arguments[2]}, table = table_at(fiber, 3));
      break;
    case FABSCOPE_PUT_PAGES_PERSISTENT:
      call = provider.put_pages_persistent(GpuAddress{arguments[0]}, table = table_at(fiber, 1),
                                           static_cast<std::uint32_t>(arguments[2]));
      break;
    case FABSCOPE_DMA_MAP_PAGES: call = map(fiber); break;
    case FABSCOPE_DMA_UNMAP_PAGES:
      table = table_at(fiber, 1);
      call = provider.dma_unmap_pages({arguments[0]}, table, mapping = mapping_at(fiber, 2));
      break;
    case FABSCOPE_FREE_PAGE_TABLE: co_return free_table(fiber);
    default: co_return provider.free_dma_mapping(mapping_at(fiber, 0));
  }
  if (driver_tracer_.has_panicked()) co_return -EINVAL;
  co_return co_await call;
}

Task<int> Pins::init_mapping(const Fiber& fiber) {
  const auto& arguments = fiber.request().arguments;
  const Extent given{arguments[1], arguments[1] == 0 ? 0 : nvp2p::params::size};
  if (!heap_.check(&fiber, given, true)) co_return -EFAULT;
  Bytes parameters(given.size);
  std::ranges::copy(memory_.at(given), parameters.begin());
  nvp2p::Callback on_destroy{.data = arguments[3]};
  if (arguments[2] != 0) on_destroy.function = std::bind_front(invoke_, arguments[2], arguments[3]);
  const int result = co_await provider.init_mapping(Token{arguments[0]}, parameters, on_destroy);
  if (heap_.check(&fiber, given, true)) std::ranges::copy(parameters, memory_.at(given).begin());
  co_return result;
}

Task<int> Pins::get(const Fiber& fiber, ObjectId process) {
  const auto& arguments = fiber.request().arguments;
  const bool persistent = fiber.request().service == FABSCOPE_GET_PAGES_PERSISTENT;
  const std::uint64_t out = arguments[persistent ? 2 : 4];
  const nvp2p::Requester requester{process, driver_tracer_.module};
  const auto table = std::make_shared<Table>();
  int result = 0;
  if (persistent) {
    result = co_await provider.get_pages_persistent(requester, GpuAddress{arguments[0]},
                                                    arguments[1], table->pin,
                                                    static_cast<std::uint32_t>(arguments[3]));
  } else {
    // The provider is not told the block of `data`. Each access is checked, so freeing it is wrong
    // only if the callback then uses it.
    nvp2p::Callback on_free{.data = arguments[6]};
    if (arguments[5] != 0)
      on_free.function = [this, table, out, function = arguments[5], data = arguments[6]] {
        publish(table, out, nullptr);
        return invoke_(function, data);
      };
    result =
        co_await provider.get_pages(requester, Token{arguments[0]}, va_space_in(arguments[1]),
                                    GpuAddress{arguments[2]}, arguments[3], table->pin, on_free);
  }
  if (result == 0) publish(table, out, &fiber);
  co_return result;
}

void Pins::publish(const TablePtr& table, std::uint64_t out, const Fiber* fiber) {
  nvp2p::Pin& pin = *table->pin;
  if (table->header.size == 0) {
    table->header = heap_.mirror(*pin.table);
    table->pages = heap_.mirror(*pin.pages);
    tables_.emplace(table->header.start, table);
    for (const BusAddress page : pin.addresses) pins_by_page_.emplace(raw(page), &pin);
    pin.on_end = [this, ended = table.get()] { withdraw_if_freed(*ended); };
    store_pointer(out, table->header.start, fiber);
  } else if (fiber == nullptr) {
    return;
  }
  const MutableBytes header = memory_.at(table->header);
  const MutableBytes pages = memory_.at(table->pages);
  pin.table->load(0, header);
  pin.pages->load(0, pages);
  relocate(pointer_in(header, nvp2p::page_table::pages.offset), *pin.pages, table->pages);
  if (provider.options.profile != nvp2p::Profile::legacy)
    relocate(pointer_in(header, nvp2p::page_table::gpu_uuid.offset), *pin.table, table->header);
  for (std::size_t index = 0; index < pin.addresses.size(); ++index)
    relocate(pointer_in(pages, index * nvp2p::pointer_size), *pin.pages, table->pages);
  withdraw_if_freed(*table);
}

void Pins::withdraw_if_freed(const Table& table) {
  if (!table.pin->table_freed) return;
  memory_.poison(table.header);
  memory_.poison(table.pages);
}

int Pins::free_table(const Fiber& fiber) {
  const nvp2p::PinPtr pin = table_at(fiber, 0);
  const int result = provider.free_page_table(pin);
  if (pin) withdraw_if_freed(*tables_.at(fiber.request().arguments[0]));
  return result;
}

Task<int> Pins::map(const Fiber& fiber) {
  const auto& arguments = fiber.request().arguments;
  const nvp2p::PinPtr pin = table_at(fiber, 1);
  nvp2p::DmaMappingPtr mapping;
  if (arguments[2] == 0 || driver_tracer_.has_panicked()) co_return -EINVAL;
  const int result = co_await provider.dma_map_pages({arguments[0]}, pin, mapping);
  if (result != 0) co_return result;
  const Extent copy = heap_.mirror(*mapping->block);
  mapping->block->load(0, memory_.at(copy));
  relocate(pointer_in(memory_.at(copy), nvp2p::dma_mapping::dma_addresses.offset), *mapping->block,
           copy);
  mapping->on_end = [this, copy] { memory_.poison(copy); };
  mappings_.emplace(copy.start, mapping);
  store_pointer(arguments[2], copy.start, &fiber);
  co_return 0;
}

void Pins::store_pointer(std::uint64_t out, std::uint64_t pointer, const Fiber* fiber) {
  const Extent place{out, nvp2p::pointer_size};
  if (heap_.check(fiber, place, true)) write_little_endian(memory_.at(place), pointer);
}

nvp2p::PinPtr Pins::table_at(const Fiber& fiber, std::size_t index) {
  const std::uint64_t pointer = fiber.request().arguments[index];
  if (const auto found = tables_.find(pointer); found != tables_.end()) return found->second->pin;
  if (pointer != 0)
    driver_tracer_.crash(&fiber, fmt::format("it passes {:#x} as a page table", pointer));
  return nullptr;
}

nvp2p::DmaMappingPtr Pins::mapping_at(const Fiber& fiber, std::size_t index) {
  const std::uint64_t pointer = fiber.request().arguments[index];
  if (const auto found = mappings_.find(pointer); found != mappings_.end()) return found->second;
  if (pointer != 0)
    driver_tracer_.crash(&fiber, fmt::format("it passes {:#x} as a DMA mapping", pointer));
  return nullptr;
}

bool Pins::has_live() const {
  return std::ranges::any_of(tables_, [](const auto& it) { return !it.second->pin->ended; });
}

Pins::Supplier Pins::supplier_of(std::uint64_t bus_address) const {
  Supplier supplier;
  bool lives = false;
  auto [place, end] = pins_by_page_.equal_range(bus_address - bus_address % provider.page_bytes());
  for (; place != end; ++place) {
    const nvp2p::Pin& pin = *place->second;
    if (lives && pin.ended) continue;
    supplier = {pin.subject.id, lives};
    lives = !pin.ended;
  }
  return supplier;
}

}  // namespace fabscope::driver
