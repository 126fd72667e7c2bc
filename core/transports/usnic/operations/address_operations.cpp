// The scenario operations on address vectors and their event queues.

#include "core/base/forget_ended.h"
#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

struct OpenVector : OnDevice {
  EventsHandle* events = take(argument::optional("eq", "makes inserting asynchronous", true));

  [[nodiscard]] std::int64_t run() const {
    const auto [vector, error] =
        AddressVector::open(device(), name(), {.flags = events != nullptr ? fi::event : 0});
    if (!vector) return error;
    give(std::make_shared<VectorHandle>(vector, vector->subject));
    return events != nullptr ? vector->bind(events->object) : 0;
  }
};

struct CloseVector : OnVector {
  [[nodiscard]] std::int64_t run() const {
    if (const int result = av->object->close(); result != 0) return result;
    for (const auto& address : av->addresses)
      if (const ResourcePtr gone = address.lock()) gone->released = gone->destroyed = true;
    return 0;
  }
};

struct InsertAddress : OnVector {
  static constexpr std::array<std::uint64_t, 4> hosts{0, 1, 2, 99};

  DeviceHandle* holder = take(argument::remote_vic);
  std::uint16_t port = take(argument::port);
  std::uint32_t host =
      take({.name = "host",
            .summary = "the last byte of another IP address, in place of the holder's",
            .fallback = 0,
            .max = UINT8_MAX,
            .notable = hosts});

  Task<std::int64_t> run() const {
    const Device& device = av->object->device;
    // Switches number their VICs alike, so one on another switch gets an address that nobody holds.
    const bool named = host == 0 && &holder->object->network == &device.network;
    const std::uint32_t ip = named ? holder->object->facts.ip : Switch::subnet | host;
    const AddressVector::Inserted inserted = co_await av->object->insert({{ip, port}}, 0);
    if (!inserted.handles.empty() && inserted.handles[0] != addr_notavail) {
      const auto made = std::make_shared<AddressHandle>(
          av->object, device.destinations.at(inserted.handles[0]).subject);
      forget_ended(av->addresses, [](const auto& address) { return address.expired(); });
      av->addresses.push_back(made);
      give(made);
    }
    co_return inserted.result;
  }
};

struct RemoveAddress : Arguments {
  AddressHandle* address = take(argument::local("dest"));

  [[nodiscard]] std::int64_t run() const {
    std::array handles{address->value()};
    return address->object->remove(handles);
  }
};

struct OpenEvents : OnDevice {
  void run() const {
    Tracer& tracer = machine().tracer;
    give(std::make_shared<EventsHandle>(
        std::make_shared<EventQueue>(tracer),
        tracer.create(device().provider, ObjectType::resource, name())));
  }
};

template <int (EventQueue::*Read)(EventQueue::Entry&)>
struct ReadEvent : Arguments {
  EventsHandle* events = take(argument::local("eq"));

  [[nodiscard]] std::int64_t run() const {
    EventQueue::Entry entry;
    const int result = (*events->object.*Read)(entry);
    if (result == 1)
      machine().tracer.emit(
          events->subject,
          {.action = Action::delivered, .name = entry.error == 0 ? "av-complete" : "av-error"},
          EventQueueEntry{.data = entry.data, .error = static_cast<std::uint64_t>(entry.error)});
    return result;
  }
};

struct CloseEvents : Arguments {
  EventsHandle* events = take(argument::local("eq"));

  [[nodiscard]] std::int64_t run() const {
    // The vectors that are bound to it hold the other pointers.
    if (events->object.use_count() > 1) return -EBUSY;
    machine().tracer.destroy(events->subject);
    return 0;
  }
};

}  // namespace

std::vector<Operation> address_operations() {
  return {
      operation<OpenVector>({.name = "usnic.av_open",
                             .summary = "Open an address vector",
                             .makes = VectorHandle::type_name}),
      operation<CloseVector>(
          {.name = "usnic.av_close",
           .summary = "Close an address vector that is not bound, and with it its addresses",
           .consumes = true,
           .conduct = Conduct::misuse}),
      operation<InsertAddress>(
          {.name = "usnic.av_insert",
           .summary = "Resolve an address; gives 1, or 0 after 10 s if nobody answers",
           .makes = AddressHandle::type_name}),
      operation<RemoveAddress>(
          {.name = "usnic.av_remove", .summary = "Remove an address", .consumes = true}),
      operation<OpenEvents>({.name = "usnic.eq_open",
                             .summary = "Open an event queue",
                             .makes = EventsHandle::type_name}),
      operation<ReadEvent<&EventQueue::read>>(
          {.name = "usnic.eq_read", .summary = "Read the end of an asynchronous insert"}),
      operation<ReadEvent<&EventQueue::readerr>>(
          {.name = "usnic.eq_readerr", .summary = "Read the failure of one of its addresses"}),
      operation<CloseEvents>({.name = "usnic.eq_close",
                              .summary = "Close an event queue that is not bound",
                              .consumes = true,
                              .conduct = Conduct::misuse}),
  };
}

}  // namespace fabscope::usnic
