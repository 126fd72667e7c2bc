#include "core/transports/nvp2p/model/pinned_pages.h"

#include <cassert>
#include <cerrno>

#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {

std::optional<PinnedPages> PinnedPages::read(Provider& provider, const PinPtr& pin) {
  std::array<std::uint8_t, page_table::version.size> version{};
  provider.node.memory.read(*pin->table, 0, version);
  if (!page_table_version_compatible(page_table::version.get32(version), provider.options.profile))
    return std::nullopt;
  return read_unchecked(provider, pin);
}

PinnedPages PinnedPages::read_unchecked(Provider& provider, const PinPtr& pin) {
  Memory& memory = provider.node.memory;
  std::array<std::uint8_t, page_table::size_in(Profile::legacy)> header{};
  memory.read(*pin->table, page_table::version.size,
              MutableBytes(header).subspan(page_table::version.size));
  std::vector<BusAddress> addresses(page_table::entries.get(header));
  if (addresses.empty()) return {provider, pin, {}};

  Bytes pages(pin->pages->size());
  memory.read(*pin->pages, 0, pages);
  const auto at = [&](std::uint64_t pointer) {
    return ByteView(pages).subspan(pointer - pin->pages->address());
  };
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const ByteView slot = at(page_table::pages.get(header) + index * pointer_size);
    addresses[index] =
        BusAddress{page::physical_address.get(at(read_little_endian(slot.first(pointer_size))))};
  }
  return {provider, pin, std::move(addresses)};
}

std::optional<PinnedPages> PinnedPages::read(Provider& provider, const PinPtr& pin,
                                             const DmaMapping& mapping) {
  Bytes bytes(mapping.block->size());
  provider.node.memory.read(*mapping.block, 0, bytes);
  if (!dma_mapping_version_compatible(dma_mapping::version.get32(bytes))) return std::nullopt;
  const ByteView array =
      ByteView(bytes).subspan(dma_mapping::dma_addresses.get(bytes) - mapping.block->address());
  std::vector<BusAddress> addresses(dma_mapping::entries.get(bytes));
  for (std::size_t index = 0; index < addresses.size(); ++index)
    addresses[index] = BusAddress{dma_mapping::address.get(array.subspan(index * pointer_size))};
  return PinnedPages(provider, pin, std::move(addresses));
}

PinnedPages::Transaction PinnedPages::begin_transaction(std::uint64_t offset,
                                                        std::size_t count) const {
  assert(holds(offset, count));
  // The event before it says why the device acts; this one says why the page is gone.
  if (pin_->ended) provider_->machine.tracer.context.cause = pin_->ended_at;
  const std::uint64_t page_bytes = provider_->page_bytes();
  return {addresses_[offset / page_bytes] + offset % page_bytes,
          std::min(count, page_bytes - offset % page_bytes)};
}

bool PinnedPages::load(std::uint64_t offset, MutableBytes into, ObjectId issuer) const {
  while (!into.empty()) {
    const auto [address, count] = begin_transaction(offset, into.size());
    if (!provider_->node.bus.dma_read(address, into.first(count), {pin_->subject.id, issuer}))
      return false;
    offset += count;
    into = into.subspan(count);
  }
  return true;
}

bool PinnedPages::store(std::uint64_t offset, ByteView from, ObjectId issuer) const {
  while (!from.empty()) {
    const auto [address, count] = begin_transaction(offset, from.size());
    if (!provider_->node.bus.dma_write(address, from.first(count), {pin_->subject.id, issuer}))
      return false;
    offset += count;
    from = from.subspan(count);
  }
  return true;
}

bool PinnedPages::exercise(std::uint64_t offset, std::uint64_t count, bool writes,
                           ObjectId issuer) {
  if (writes) return store(offset, pattern_bytes(count, provider_->machine.next_serial()), issuer);
  Bytes bytes(count);
  return load(offset, bytes, issuer);
}

BlockPtr PinnedPages::remap(std::string_view name, std::uint64_t offset, std::uint64_t count,
                            std::unique_ptr<Aperture> aperture) const {
  Tracer& tracer = provider_->machine.tracer;
  Node& node = provider_->node;
  tracer.emit(provider_->subject,
              call_event(names::remap,
                         RemapCall{.table = pointer_of(pin_), .offset = offset, .size = count}));
  const bool held = count != 0 && holds(offset, count);
  tracer.leave_call(provider_->subject, names::remap, held ? 0 : -EINVAL);
  if (!held) return nullptr;
  // Made outside that call, so that it belongs to whoever asked the client for it.
  BlockPtr block = node.memory.provide(node.subject.in(transport_name), name, count);
  block->aperture = std::move(aperture);
  return block;
}

}  // namespace fabscope::nvp2p
