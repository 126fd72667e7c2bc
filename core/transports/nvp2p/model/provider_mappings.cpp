// Mailboxes and DMA mappings: the two ways in which a device is told of pinned pages.

#include <algorithm>
#include <cerrno>

#include "core/transports/nvp2p/model/provider.h"
#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

/// A DMA mapping's event has the structure and at most this many of its addresses.
constexpr std::size_t addresses_per_event = 128;

Event params_event(Action action, ByteView bytes) {
  return {.action = action, .name = names::params, .layout = params::layout, .bytes = bytes};
}

}  // namespace

Task<int> Provider::init_mapping(Token token, MutableBytes parameters, Callback on_destroy) {
  return traced(call_event(names::init_mapping, TokenCall{.token = raw(token)}),
                initialise(token, parameters, registration_of(std::move(on_destroy))));
}

Task<int> Provider::initialise(Token token, MutableBytes parameters, Registration on_destroy) {
  if (!legacy()) co_return -enotsupp;
  if (token == Token{} || parameters.size() != params::size) co_return -EINVAL;
  tracer_.emit(subject, params_event(Action::delivered, parameters));
  if (params::version.get(parameters) > params_version ||
      params::architecture.get(parameters) != architecture_current)
    co_return -enotsupp;
  const BlockPtr stack = node.memory.allocate(subject, "stack", Block::page_size);
  if (!stack) co_return -ENOMEM;
  const int result =
      co_await locked([&] { return set_up_mailboxes(token, parameters, on_destroy); });
  node.memory.free(*stack);
  co_return result;
}

int Provider::set_up_mailboxes(Token token, MutableBytes parameters, Registration& on_destroy) {
  const ContextPtr context = find_context(token);
  if (!context) return -EINVAL;
  if (context->link != Link::proprietary) return -enotsupp;
  if (std::exchange(context->initialised, true)) return -EBUSY;
  tracer_.set_state(context->subject, "initialised");
  if (on_destroy.callback.function) {
    context->on_destroy = std::move(on_destroy);
    context->on_destroy.subject =
        tracer_.register_callback(context->subject, names::destroy_callback, false);
  }
  // A page for each register, in the part of BAR1 that pins never get.
  constexpr std::uint64_t stride = mailbox::fields.size() * Block::page_size;
  BusAddress address = bar1_.reserved_start() + raw(token) * stride % bar1_reserved;
  for (const BitField& field : mailbox::fields)
    field.set(parameters.subspan(params::addresses_offset(params_address_index_gpu)),
              raw(std::exchange(address, address + Block::page_size)));
  tracer_.emit(subject, params_event(Action::sent, parameters));
  return 0;
}

Task<int> Provider::destroy_mapping(Token token) {
  return traced(call_event(names::destroy_mapping, TokenCall{.token = raw(token)}),
                legacy() ? locked(uninitialise(token)) : at_once(-enotsupp));
}

Task<int> Provider::uninitialise(Token token) {
  const ContextPtr context = find_context(token);
  if (!context || !context->initialised) co_return -EINVAL;
  for (const AllocationPtr& allocation : allocations_of(*context)) co_await revoke_pins(allocation);
  remove(context->on_destroy, names::destroy_callback);
  context->initialised = false;
  tracer_.set_state(context->subject, "uninitialised");
  co_return 0;
}

Task<int> Provider::dma_map_pages(PciDevice peer, const PinPtr& table, DmaMappingPtr& mapping) {
  mapping = nullptr;
  Event call = call_event(names::dma_map_pages,
                          PeerCall{.pci_dev = peer.pointer, .table = pointer_of(table)});
  call.omit_from(&PeerCall::mapping);
  return traced(call, map_for(peer, table, mapping));
}

Task<int> Provider::map_for(PciDevice peer, PinPtr pin, DmaMappingPtr& mapping) {
  // Upstream reads the table here, freed or not.
  if (peer.pointer == 0 || !pin || pin->provider != subject.id || pin->table_freed)
    co_return -EINVAL;
  read_table(*pin);
  if (pin->forced_bar1 || !peer.reaches_gpu) co_return -enotsupp;
  co_return co_await locked([&] { return add_mapping(peer, *pin, mapping); });
}

int Provider::add_mapping(PciDevice peer, Pin& pin, DmaMappingPtr& mapping) {
  if (pin.state != Pin::State::pinned && pin.state != Pin::State::persistent) return -EINVAL;
  const std::size_t count = pin.addresses.size();
  Bytes bytes(dma_mapping::size + count * pointer_size);
  BlockPtr block = node.memory.allocate(pin.holder, names::dma_mapping, bytes.size());
  if (!block) return -ENOMEM;
  dma_mapping::version.set(bytes, dma_mapping_version);
  dma_mapping::page_size_type.set(bytes, raw(options.page_size));
  dma_mapping::entries.set(bytes, count);
  dma_mapping::dma_addresses.set(bytes, block->address() + dma_mapping::size);
  dma_mapping::pci_dev.set(bytes, peer.pointer);
  for (std::size_t index = 0; index < count; ++index)
    dma_mapping::address.set(MutableBytes(bytes).subspan(dma_mapping::size + index * pointer_size),
                             raw(pin.addresses[index]));
  block->store(0, bytes);
  tracer_.emit(block->subject(),
               {.action = Action::sent,
                .name = names::dma_mapping,
                .layout = dma_mapping::layout,
                .bytes = ByteView(bytes).first(
                    dma_mapping::size + std::min(count, addresses_per_event) * pointer_size)});
  mapping = std::make_shared<DmaMapping>();
  mapping->subject = block->subject();
  mapping->block = std::move(block);
  mapping->pin = pin.weak_from_this();
  pin.mappings.push_back(mapping);
  return 0;
}

Task<int> Provider::dma_unmap_pages(PciDevice peer, const PinPtr& table,
                                    const DmaMappingPtr& mapping) {
  const Event call = call_event(names::dma_unmap_pages, PeerCall{.pci_dev = peer.pointer,
                                                                 .table = pointer_of(table),
                                                                 .mapping = pointer_of(mapping)});
  if (peer.pointer == 0 || !table || !mapping) return traced(call, at_once(-EINVAL));
  const auto unlink = [=, this] { return remove_mapping(*table, mapping); };
  return traced(call, legacy() ? locked(unlink) : unlocked(unlink));
}

int Provider::remove_mapping(Pin& pin, const DmaMappingPtr& mapping) {
  // Upstream takes a semaphore inside the table, freed or not.
  if (pin.provider != subject.id || pin.table_freed) return -EINVAL;
  if (std::erase(pin.mappings, mapping) != 0) free_mapping(*mapping);
  return 0;
}

int Provider::free_dma_mapping(const DmaMappingPtr& mapping) {
  return traced_at_once(
      call_event(names::free_dma_mapping, MappingCall{.mapping = pointer_of(mapping)}), [&] {
        if (!legacy()) return 0;
        if (!mapping || mapping->ended) return -EINVAL;
        // Upstream frees whatever it is given.
        if (const PinPtr pin = mapping->pin.lock()) {
          if (pin->state == Pin::State::pinned) return -EINVAL;
          std::erase(pin->mappings, mapping);
        }
        free_mapping(*mapping);
        return 0;
      });
}

void Provider::free_mapping(DmaMapping& mapping) {
  node.memory.free(*mapping.block);
  mapping.end();
}

}  // namespace fabscope::nvp2p
