// How a pin ends: by a put, or by revocation.

#include <algorithm>
#include <cassert>
#include <cerrno>

#include "core/transports/nvp2p/model/provider.h"
#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {

Task<int> Provider::put_pages(ObjectId process, Token token, VaSpace va_space, GpuAddress address,
                              const PinPtr& table) {
  return traced(call_event(names::put_pages, PutCall{.process = process,
                                                     .token = raw(token),
                                                     .va_space = raw(va_space),
                                                     .address = raw(address),
                                                     .table = pointer_of(table)}),
                put(process, token, table));
}

Task<int> Provider::put(ObjectId process, Token token, PinPtr pin) {
  if (!pin) co_return options.profile == Profile::current ? 0 : -EINVAL;
  if (machine.has_defect(late_put_defect)) read_table(*pin);
  co_return co_await locked([&] { return release_if_found(process, token, *pin); });
}

int Provider::release_if_found(ObjectId process, Token token, Pin& pin) {
  if (token != Token{} && !find_context(token)) return -EINVAL;
  const bool ordinary =
      pin.state == Pin::State::pinned &&
      (token == Token{} ? pin.context->process == process : pin.context->token == token);
  const bool persistent =
      pin.state == Pin::State::persistent && cap_persistent_pages(options.profile);
  if (pin.provider != subject.id || (!ordinary && !persistent)) return legacy() ? -EINVAL : 0;
  end_pin(pin, names::released);
  return 0;
}

Task<int> Provider::put_pages_persistent(GpuAddress address, const PinPtr& table,
                                         std::uint32_t flags) {
  return traced(
      call_event(
          names::put_pages_persistent,
          PutPersistentCall{.address = raw(address), .table = pointer_of(table), .flags = flags}),
      put_persistent(table, flags));
}

Task<int> Provider::put_persistent(PinPtr pin, std::uint32_t flags) {
  if (!cap_get_pages_persistent_api(options.profile)) co_return -enotsupp;
  if (flags != flags_default) co_return -EINVAL;
  if (!pin) co_return 0;
  co_return co_await locked([&] {
    // Upstream trusts the table, freed or not.
    if (pin->provider != subject.id || pin->state != Pin::State::persistent) return -EINVAL;
    read_table(*pin);
    end_pin(*pin, names::released);
    return 0;
  });
}

void Provider::read_table(const Pin& pin) {
  Bytes header(page_table::size_in(options.profile));
  node.memory.read(*pin.table, 0, header);
}

int Provider::free_page_table(const PinPtr& table) {
  return traced_at_once(
      call_event(names::free_page_table, TableCall{.table = pointer_of(table)}), [&] {
        if (!legacy()) return 0;
        // Upstream frees whatever it is given.
        if (!table || table->table_freed ||
            (table->state != Pin::State::revoking && table->state != Pin::State::revoked))
          return -EINVAL;
        free_table(*table);
        return 0;
      });
}

Task<> Provider::revoke_pins(AllocationPtr allocation) {
  std::vector<PinPtr> pins(allocation->pins.begin(), allocation->pins.end());
  if (options.revocation == Order::newest_first) std::ranges::reverse(pins);
  for (const PinPtr& pin : pins) {
    // Whatever this thread has waited for since, it is that call that ends the pin.
    tracer_.context.cause = locking_call_;
    if (pin->state == Pin::State::pinning) end_pin(*pin, names::cancelled);
    if (pin->state == Pin::State::pinned) co_await revoke(pin);
  }
}

Task<> Provider::revoke(PinPtr pin) {
  pin->state = Pin::State::revoking;
  tracer_.set_state(pin->subject, names::revoking);
  const Seq began = tracer_.context.cause;
  co_await call_back(pin->on_free, names::free_callback);
  tracer_.context.cause = began;
  end_pin(*pin, names::revoked);
}

void Provider::end_pin(Pin& pin, std::string_view state) {
  assert(!pin.ended);
  const bool revoked = state == names::revoked;
  pin.state = revoked ? Pin::State::revoked : Pin::State::gone;
  tracer_.set_state(pin.subject, state);
  const Seq decided = tracer_.context.cause;
  remove(pin.on_free, names::free_callback);
  // A cancelled pin's table goes when its get fails, and in 2011 a revoked one's was the client's.
  if (revoked ? !legacy() : state == names::released) {
    for (const DmaMappingPtr& mapping : std::exchange(pin.mappings, {})) free_mapping(*mapping);
    free_table(pin);
  }
  std::exchange(pin.extents, nullptr)->release(pin.offset, pin.length);
  tracer_.context.cause = decided;
  tracer_.destroy(pin.subject);
  pin.ended_at = tracer_.context.cause;
  pin.end();
  Allocation& allocation = *std::exchange(pin.allocation, nullptr);
  allocation.pins.erase(pin.place);
  release_if_unused(allocation);
}

void Provider::free_table(Pin& pin) {
  pin.table_freed = true;
  if (pin.pages) node.memory.free(*pin.pages);
  if (pin.table) node.memory.free(*pin.table);
}

}  // namespace fabscope::nvp2p
