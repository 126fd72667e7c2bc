// The scenario operations on address vectors and their event queues.

#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

std::int64_t open_vector(Call& call) {
  const auto [vector, error] = AddressVector::open(object_of<Device>(call, 0), call.name,
                                                   {.flags = call.handles[1] ? fi::event : 0});
  if (!vector) return error;
  call.made = std::make_shared<VectorHandle>(vector, vector->subject);
  return call.handles[1] ? vector->bind(call.handle<Handle<EventQueue>>(1).object) : 0;
}

std::int64_t close_vector(Call& call) {
  auto& handle = call.handle<VectorHandle>(0);
  if (const int result = handle.object->close(); result != 0) return result;
  for (const auto& address : handle.addresses)
    if (const ResourcePtr gone = address.lock()) gone->released = gone->destroyed = true;
  return 0;
}

Task<std::int64_t> insert_address(Call& call) {
  auto& handle = call.handle<VectorHandle>(0);
  const Device& holder = object_of<Device>(call, 1);
  // Switches number their VICs alike, so one on another switch gets an address that nobody holds.
  const bool named = call.number(3) == 0 && &holder.network == &handle.object->device.network;
  const std::uint32_t ip = named ? holder.facts.ip : Switch::subnet | call.number(3);
  std::vector addresses(1, SocketAddress{ip, static_cast<std::uint16_t>(call.number(2))});
  const AddressVector::Inserted inserted = co_await handle.object->insert(std::move(addresses), 0);
  if (!inserted.handles.empty() && inserted.handles[0] != addr_notavail) {
    call.made = std::make_shared<AddressHandle>(
        handle.object, handle.object->device.destinations.at(inserted.handles[0]).subject);
    std::erase_if(handle.addresses, [](const auto& address) { return address.expired(); });
    handle.addresses.push_back(call.made);
  }
  co_return inserted.result;
}

std::int64_t remove_address(Call& call) {
  const auto& address = call.handle<AddressHandle>(0);
  std::array handles{address.value()};
  return address.object->remove(handles);
}

std::int64_t open_events(Call& call) {
  const auto& device = object_of<Device>(call, 0);
  call.made = std::make_shared<Handle<EventQueue>>(
      std::make_shared<EventQueue>(device.tracer),
      device.tracer.create(device.provider, ObjectType::resource, call.name));
  return 0;
}

template <int (EventQueue::*Read)(EventQueue::Entry&)>
std::int64_t read_event(Call& call) {
  EventQueue::Entry entry;
  const int result = (object_of<EventQueue>(call, 0).*Read)(entry);
  if (result == 1)
    call.machine->tracer.emit(call.handles[0]->subject,
                              {.action = Action::delivered,
                               .name = entry.error == 0 ? "av-complete" : "av-error",
                               .shape = eq_entry::shape,
                               .values = {entry.data, static_cast<std::uint64_t>(entry.error)}});
  return result;
}

std::int64_t close_events(Call& call) {
  // The vectors that are bound to it hold the other pointers.
  if (call.handle<Handle<EventQueue>>(0).object.use_count() > 1) return -EBUSY;
  call.machine->tracer.destroy(call.handles[0]->subject);
  return 0;
}

}  // namespace

std::vector<Operation> address_operations() {
  static constexpr std::array<std::uint64_t, 4> hosts{0, 1, 2, 99};
  Argument events = argument::optional(argument::eq, "makes inserting asynchronous");
  events.harmless = true;
  return {
      {.name = "usnic.av_open",
       .summary = "Open an address vector",
       .arguments = {argument::vic, events},
       .makes = argument::av.words,
       .run_at_once = open_vector},
      {.name = "usnic.av_close",
       .summary = "Close an address vector that is not bound, and with it its addresses",
       .arguments = {argument::av},
       .consumes = true,
       .conduct = Conduct::misuse,
       .run_at_once = close_vector},
      {.name = "usnic.av_insert",
       .summary = "Resolve an address; gives 1, or 0 after 10 s if nobody answers",
       .arguments = {argument::av,
                     argument::remote_vic,
                     argument::port,
                     {.name = "host",
                      .summary = "the last byte of another IP address, in place of the holder's",
                      .fallback = 0,
                      .max = UINT8_MAX,
                      .notable = hosts}},
       .makes = argument::dest.words,
       .run = insert_address},
      {.name = "usnic.av_remove",
       .summary = "Remove an address",
       .arguments = {argument::dest},
       .consumes = true,
       .run_at_once = remove_address},
      {.name = "usnic.eq_open",
       .summary = "Open an event queue",
       .arguments = {argument::vic},
       .makes = argument::eq.words,
       .run_at_once = open_events},
      {.name = "usnic.eq_read",
       .summary = "Read the end of an asynchronous insert",
       .arguments = {argument::eq},
       .run_at_once = read_event<&EventQueue::read>},
      {.name = "usnic.eq_readerr",
       .summary = "Read the failure of one of its addresses",
       .arguments = {argument::eq},
       .run_at_once = read_event<&EventQueue::readerr>},
      {.name = "usnic.eq_close",
       .summary = "Close an event queue that is not bound",
       .arguments = {argument::eq},
       .consumes = true,
       .conduct = Conduct::misuse,
       .run_at_once = close_events}};
}

}  // namespace fabscope::usnic
