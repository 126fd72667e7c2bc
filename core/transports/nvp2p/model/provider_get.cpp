// How a pin begins.

#include <cerrno>

#include "core/transports/nvp2p/model/provider.h"
#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

/// Keeps the event of a large table's pages small enough to read.
constexpr std::size_t pages_per_event = 128;

/// No bit layout is public, so these only tell pages and directions apart.
void set_request_registers(MutableBytes record, std::uint64_t frame) {
  constexpr std::uint64_t write_request = 0x8000'0000;
  constexpr std::uint64_t read_request = 0x4000'0000;
  page::wreqmb_h.set(record, write_request | frame);
  page::rreqmb_h.set(record, read_request | frame);
}

}  // namespace

Task<int> Provider::get_pages(const Requester& requester, Token token, VaSpace va_space,
                              GpuAddress address, std::uint64_t length, PinPtr& table,
                              Callback on_free) {
  const bool has_callback = static_cast<bool>(on_free.function);
  const Event call = call_event(names::get_pages, GetCall{.process = requester.process,
                                                          .token = raw(token),
                                                          .va_space = raw(va_space),
                                                          .address = raw(address),
                                                          .length = length,
                                                          .has_callback = has_callback,
                                                          .data = on_free.data,
                                                          .data_block = on_free.data_block});
  table = nullptr;
  if (has_callback ? legacy() && on_free.data == 0 : !cap_persistent_pages(options.profile))
    return traced(call, at_once(-EINVAL));
  return traced(call, get({requester, token, va_space, address, length, !has_callback, false,
                           registration_of(std::move(on_free))},
                          table));
}

Task<int> Provider::get_pages_persistent(const Requester& requester, GpuAddress address,
                                         std::uint64_t length, PinPtr& table, std::uint32_t flags) {
  const Event call = call_event(
      names::get_pages_persistent,
      GetPersistentCall{
          .process = requester.process, .address = raw(address), .length = length, .flags = flags});
  const bool forces_bar1 = (flags & flags_force_bar1_mapping) != 0;
  table = nullptr;
  if (!cap_get_pages_persistent_api(options.profile) || (forces_bar1 && !options.coherent))
    return traced(call, at_once(-enotsupp));
  return traced(call, get({requester, {}, {}, address, length, true, forces_bar1}, table));
}

int Provider::check_arguments(const Get& request) const {
  if (raw(request.address) % page_bytes() != 0 ||
      (options.profile == Profile::current && request.length % page_bytes() != 0))
    return -EINVAL;
  if (request.persistent && lost_) return -ENODEV;
  return pages_in(request.length, page_bytes()) > UINT32_MAX ? -ENOMEM : 0;
}

Task<int> Provider::get(Get request, PinPtr& table) {
  if (const int error = check_arguments(request)) co_return error;
  const auto pin = std::make_shared<Pin>();
  pin->provider = subject.id;
  pin->holder = request.requester.holder.in(transport_name);
  pin->forced_bar1 = request.forces_bar1;
  pin->length = pages_in(request.length, page_bytes()) * page_bytes();
  Scratch scratch;
  int result = -ENOMEM;
  if (allocate_table(*pin, scratch)) {
    table = pin;
    result = co_await (legacy() || request.persistent ? get_in_one_half(request, pin, scratch)
                                                      : get_in_two_halves(request, pin, scratch));
  }
  if (result != 0) {
    free_scratch(scratch);
    free_table(*pin);
    table = nullptr;
  }
  // Once armed, the callback can run before the caller goes on.
  co_await yield(machine.scheduler);
  co_return result;
}

bool Provider::allocate_table(Pin& pin, Scratch& scratch) {
  pin.table = node.memory.allocate(pin.holder, names::page_table,
                                   page_table::size_in(options.profile) + gpu_uuid_len);
  if (!pin.table) return false;
  for (BlockPtr& array : scratch) {
    array = node.memory.allocate(subject, "scratch", pin.length / page_bytes() * pointer_size);
    if (!array) return false;
  }
  return true;
}

bool Provider::allocate_pages(Pin& pin) {
  pin.pages = node.memory.allocate(pin.holder, names::pages,
                                   pin.length / page_bytes() * (pointer_size + page::size));
  return pin.pages != nullptr;
}

void Provider::free_scratch(const Scratch& scratch) {
  for (const BlockPtr& array : scratch)
    if (array) node.memory.free(*array);
}

Task<int> Provider::get_in_one_half(Get& request, PinPtr pin, Scratch& scratch) {
  // Nothing may fail once the callback is armed.
  if (!allocate_pages(*pin)) co_return -ENOMEM;
  const int result = co_await locked([&] {
    const int error = admit(request, pin);
    return error != 0 ? error : arm(request, *pin);
  });
  if (result != 0) co_return result;
  co_await yield(machine.scheduler);
  // Upstream would write to a table that the callback has freed by now.
  if (!pin->table_freed) fill_table(*pin);
  free_scratch(scratch);
  co_return 0;
}

Task<int> Provider::get_in_two_halves(Get& request, PinPtr pin, Scratch& scratch) {
  if (const int error = co_await locked([&] { return admit(request, pin); })) co_return error;
  if (!allocate_pages(*pin))
    co_return co_await locked([&] {
      if (!pin->ended) end_pin(*pin, names::cancelled);
      return -ENOMEM;
    });
  fill_table(*pin);
  free_scratch(scratch);
  const int error = co_await locked([&] { return arm(request, *pin); });
  // After an error the caller frees what is left of them.
  if (error == 0 || !machine.has_defect(arm_failure_defect)) scratch = {};
  co_return error;
}

int Provider::find_by_token(const Get& request, std::uint64_t length, Allocation*& found) const {
  const ContextPtr context = find_context(request.token);
  if (!context) return -EINVAL;
  if (!context->usable() || request.va_space == VaSpace{}) return -EIO;
  for (Allocation* allocation : allocations_near(raw(request.address), 1))
    if (allocation->context == context && allocation->va_space == request.va_space &&
        allocation->holds(request.address, length))
      found = allocation;
  return found == nullptr ? -EINVAL : 0;
}

int Provider::find_by_process(const Get& request, std::uint64_t length, Allocation*& found) const {
  const Context* holder = nullptr;
  for (Allocation* allocation : allocations_near(raw(request.address), 1)) {
    const Context& context = *allocation->context;
    if (context.process != request.requester.process || !context.usable() ||
        !allocation->holds(request.address, length))
      continue;
    if (holder != nullptr && holder != &context) return -EIO;
    holder = &context;
    if (found == nullptr &&
        (request.va_space == VaSpace{} || request.va_space == allocation->va_space))
      found = allocation;
  }
  return found == nullptr ? -EINVAL : 0;
}

int Provider::admit(const Get& request, const PinPtr& pin) {
  if (pin->length == 0) return -EINVAL;
  Allocation* allocation = nullptr;
  const int error = request.token == Token{} ? find_by_process(request, pin->length, allocation)
                                             : find_by_token(request, pin->length, allocation);
  if (error != 0) return error;
  pin->context = allocation->context;
  pin->cacheable = pin->context->link == Link::nvlink && !request.forces_bar1;
  Window& window = pin->cacheable && coherent_window_ ? *coherent_window_ : bar1_;
  ExtentList& extents = allocation->extents
                            .try_emplace({window.subject().id, request.persistent}, tracer_, window,
                                         allocation->block, allocation->name, request.persistent)
                            .first->second;
  pin->offset = raw(request.address) - raw(allocation->address());
  pin->addresses = extents.acquire(pin->offset, pin->length);
  if (pin->addresses.empty()) return -ENOMEM;

  pin->allocation = allocation;
  pin->extents = &extents;
  pin->place = allocation->pins.insert(allocation->pins.end(), pin);
  pin->subject =
      tracer_.emit_new(pin->holder, {.action = Action::created, .name = request.requester.name},
                       PinCreation{.address = raw(request.address),
                                   .length = pin->length,
                                   .window = window.subject().id,
                                   .block = allocation->subject.id,
                                   .p2p_object = pin->context->subject.id,
                                   .table_block = pin->table->subject().id});
  pin->state = Pin::State::pinning;
  tracer_.set_state(pin->subject, names::pinning);
  return 0;
}

int Provider::arm(Get& request, Pin& pin) {
  if (pin.ended) return -EINVAL;
  if (!request.persistent) {
    pin.on_free = std::move(request.on_free);
    pin.on_free.subject = tracer_.register_callback(pin.subject, names::free_callback, false);
  }
  pin.state = request.persistent ? Pin::State::persistent : Pin::State::pinned;
  tracer_.set_state(pin.subject, request.persistent ? names::persistent : names::pinned);
  return 0;
}

void Provider::fill_table(const Pin& pin) {
  const std::size_t size = page_table::size_in(options.profile);
  Bytes header(size);
  page_table::version.set(header, page_table_version(options.profile));
  page_table::page_size.set(header, raw(options.page_size));
  page_table::pages.set(header, pin.pages->address());
  page_table::entries.set(header, pin.addresses.size());
  if (!legacy()) page_table::gpu_uuid.set(header, pin.table->address() + size);
  if (options.profile == Profile::current && pin.cacheable)
    page_table::flags.set(header, page_table_flags_cpu_cacheable);
  pin.table->store(0, header);
  pin.table->store(size, pattern_bytes(gpu_uuid_len, raw(subject.id)));
  tracer_.emit(pin.table->subject(), {.action = Action::sent,
                                      .name = names::page_table,
                                      .layout = page_table::layout,
                                      .bytes = header});
  fill_pages(pin);
}

void Provider::fill_pages(const Pin& pin) {
  const std::size_t count = pin.addresses.size();
  Bytes bytes(pin.pages->size());
  const MutableBytes records = MutableBytes(bytes).subspan(count * pointer_size);
  for (std::size_t index = 0; index < count; ++index) {
    write_little_endian(MutableBytes(bytes).subspan(index * pointer_size, pointer_size),
                        pin.pages->address() + count * pointer_size + index * page::size);
    const MutableBytes record = records.subspan(index * page::size);
    page::physical_address.set(record, raw(pin.addresses[index]));
    if (pin.context->link == Link::proprietary)
      set_request_registers(record, pin.offset / page_bytes() + index);
  }
  pin.pages->store(0, bytes);
  for (std::size_t first = 0; first < count; first += pages_per_event)
    tracer_.emit(pin.table->subject(),
                 {.action = Action::sent,
                  .name = names::pages,
                  .layout = page::layout,
                  .bytes = records.subspan(first * page::size,
                                           std::min(pages_per_event, count - first) * page::size)});
}

}  // namespace fabscope::nvp2p
